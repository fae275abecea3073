/* PyTorch's own out-of-memory message. Its figures outrank those of the CUDA calls, which a caching
 * allocator hides the truth from. */
#pragma once

#include "report/finding.h"

/* Decides a memory finding afresh, or an empty one, from the last such message about its GPU in the
 * job's output. Returns false, with nothing changed, if there is none. */
bool cg_apply_allocator_message(const char *output, cg_finding *finding);
