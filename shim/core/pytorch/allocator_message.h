/* PyTorch's own out-of-memory message. Its figures replace those of the CUDA calls, which cannot
 * show how much of the allocator's cache is in use. */
#pragma once

#include "core/report/finding.h"

/* Decides a memory finding afresh from the last such message about its GPU in the job's output.
 * Returns false, with nothing changed, if there is none. */
bool cg_apply_allocator_message(const char *output, cg_finding *finding);

/* The same from one message, as cg_normalize_text leaves it. */
bool cg_apply_normalized_message(const char *message, cg_finding *finding);

/* `output` may be NULL. */
bool cg_has_allocator_message(const char *output);
