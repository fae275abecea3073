/* Copies, fills and frees that CUDA refused: what was wrong with their pointers or sizes. */
#pragma once

#include "core/diagnose/facts.h"

/* A part of cg_diagnose. */
void cg_diagnose_refused_access(const cg_facts *facts, cg_finding *finding);

/* Whether a refused free is surely a mistake. Clean-up after a reset, or of memory that was never
 * seen, may be harmless. */
bool cg_is_mistaken_free(const cg_refused_access *refused);
