/* Where a call came from, taken now and explained later. A backtrace owns copies of the Python
 * names and holds native frames by file, so it outlives code objects, libraries and the process
 * itself. It is immutable once shared, and shared by counting references. */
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
} cg_backtrace;

/* These return NULL when memory runs out. */
cg_backtrace *cg_empty_backtrace(void);
/* The calling thread's backtrace, given what cg_unwind found. */
cg_backtrace *cg_capture_backtrace(const cg_return *returns, size_t count);

/* For a backtrace that is filled in step by step. */
void cg_place_calls(cg_backtrace *backtrace, const cg_return *returns, size_t count);
void cg_compute_backtrace_hash(cg_backtrace *backtrace);

/* Both accept NULL. */
cg_backtrace *cg_retain_backtrace(cg_backtrace *backtrace);
void cg_release_backtrace(cg_backtrace *backtrace);

static inline uint64_t cg_backtrace_hash(const cg_backtrace *backtrace) {
    return backtrace ? backtrace->hash : 0;
}
