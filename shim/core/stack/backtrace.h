/* Where a call came from, taken now and explained later. A trace owns copies of the Python names
 * and holds native frames by file, so it outlives code objects, libraries and the process itself.
 * It is immutable once shared, and shared by counting references. */
#pragma once

#include <stdatomic.h>

#include "core/stack/symbols.h"
#include "core/stack/unwind.h"

typedef struct {
    cg_arena arena;
    atomic_int references;
    uint64_t hash;        /* equal for calls from the same place */
    cg_code_place *calls; /* outside the shim, innermost first */
    size_t call_count;
    cg_stack python;
    cg_stack waiting; /* see cg_python_stack_in_backward */
} cg_trace;

/* These return NULL when memory runs out. */
cg_trace *cg_empty_trace(void);
/* Traces the calling thread, given what cg_unwind found. */
cg_trace *cg_take_trace(const cg_return *returns, size_t count);

/* For a trace that is filled in step by step. */
void cg_place_calls(cg_trace *trace, const cg_return *returns, size_t count);
void cg_hash_trace(cg_trace *trace);

/* Both accept NULL. */
cg_trace *cg_share_trace(cg_trace *trace);
void cg_release_trace(cg_trace *trace);

static inline uint64_t cg_trace_hash(const cg_trace *trace) {
    return trace ? trace->hash : 0;
}
