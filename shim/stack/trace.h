/* Where a call came from, taken quickly and explained later. A trace owns copies of the Python
 * names, so it outlives the code objects. It is immutable, and shared by counting references. */
#pragma once

#include <stdatomic.h>

#include "report/finding.h"

typedef struct {
    cg_arena arena;
    atomic_int references;
    uint64_t hash;    /* equal for calls from the same place */
    void **addresses; /* return addresses outside the shim, innermost first */
    size_t address_count;
    cg_stack python;
    cg_stack waiting; /* see cg_python_stack_in_backward */
    const char *label;
} cg_trace;

/* Traces the calling thread. Returns NULL when memory runs out. `label` may be NULL. */
cg_trace *cg_take_trace(const char *label);

/* Both accept NULL. */
cg_trace *cg_share_trace(cg_trace *trace);
void cg_release_trace(cg_trace *trace);

static inline uint64_t cg_trace_hash(const cg_trace *trace) {
    return trace ? trace->hash : 0;
}
