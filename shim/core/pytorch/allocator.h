/* What a memory finding says about PyTorch's caching allocator. */
#pragma once

#include "core/diagnose/facts.h"

/* Adds the allocator's cap and its own figures, where they are known. */
void cg_describe_torch_cache(const cg_memory_facts *memory, cg_finding *finding);

/* Sets the cause, the headline and the fixes for a cache that has room, but only in small pieces.
 */
void cg_explain_torch_fragmentation(const cg_memory_facts *memory, cg_finding *finding);
