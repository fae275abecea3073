/* Turns the facts of a failure into a finding. Nothing in this folder does I/O. */
#pragma once

#include "core/diagnose/architectures.h"
#include "core/diagnose/causes.h"
#include "core/diagnose/facts.h"
#include "core/report/finding.h"

/* Sets the cause, the headline, the error, the evidence and the fixes. */
void cg_diagnose(const cg_facts *facts, cg_finding *finding);

/* The same for a file that was inspected, and has `modules` of which not all run on the GPU. */
void cg_diagnose_binary(const cg_facts *facts, size_t modules, cg_coverage coverage,
                        cg_finding *finding);

/* The parts of cg_diagnose. Each refines the cause and headline that the error code alone gave. */
void cg_diagnose_fault(const cg_facts *facts, cg_finding *finding);
void cg_diagnose_start(const cg_facts *facts, cg_finding *finding);
void cg_diagnose_image(const cg_facts *facts, cg_finding *finding);
void cg_diagnose_memory(const cg_facts *facts, cg_finding *finding);
void cg_diagnose_launch(const cg_facts *facts, cg_finding *finding);

/* The part of cg_diagnose_memory that needs only the sizes. */
void cg_decide_memory(const cg_memory_facts *memory, cg_finding *finding);
