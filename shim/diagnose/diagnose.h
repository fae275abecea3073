/* Facts in, finding out. Nothing in this folder does I/O. */
#pragma once

#include "diagnose/facts.h"
#include "report/finding.h"

/* Sets the cause, the headline, the error, the evidence and the fixes. */
void cg_diagnose(const cg_facts *facts, cg_finding *finding);

/* Its parts. Each refines the cause and headline that the error code alone gave. */
void cg_diagnose_fault(const cg_facts *facts, cg_finding *finding);
void cg_diagnose_start(const cg_facts *facts, cg_finding *finding);
void cg_diagnose_image(const cg_facts *facts, cg_finding *finding);
void cg_diagnose_memory(const cg_facts *facts, cg_finding *finding);
void cg_diagnose_launch(const cg_facts *facts, cg_finding *finding);
