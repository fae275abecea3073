/* Reads what a rule captured into facts and evidence. */
#pragma once

#include "core/diagnose/facts.h"
#include "log/hits.h"

/* Its `threads` is 0 if the hit is no assertion. */
cg_assertion cg_assertion_in(const cg_hit *hit);

/* Fills in what the facts still lack: the assertion, the GPU and the architectures. */
void cg_read_facts(const cg_hit *hit, cg_facts *facts);

/* Whether this is PyTorch's warning about a GPU that its own list of architectures does cover. */
bool cg_is_false_alarm(const cg_hit *hit);

/* Adds the versions, limits and names that a message states. */
void cg_add_captured_evidence(const cg_hit *hit, cg_finding *finding);
