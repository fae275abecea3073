/* What the shim does and notes when CUDA starts in the process. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

extern atomic_bool cg_cuda_has_started;
void cg_note_cuda_started(void);

/* Does nothing once the journal has been started. */
void cg_ensure_journal(void);

/* Whether this process is a fork of one that had started CUDA, and so cannot use it. */
bool cg_forked_after_start(void);

/* Whether the driver may be waiting for each launch itself, under CUDA_LAUNCH_BLOCKING. */
bool cg_launches_may_block(void);

/* How far CUDA had got when the hooks were put in. The Python package knows these numbers. */
typedef enum {
    CG_BEFORE_DRIVER,
    CG_AFTER_DRIVER_LOADED, /* libraries may hold pointers to the driver's own functions */
    CG_AFTER_CUDA_STARTED,  /* memory may have been allocated too */
    CG_AFTER_FAULT,
} cg_hook_time;

extern _Atomic cg_hook_time cg_hooked_at;

/* Whether the shim was not preloaded, so that kernels may have been registered without it. */
extern atomic_bool cg_was_imported;

/* Whether some library's launches may bypass the hooks. */
static inline bool cg_may_miss_launches(void) {
    return atomic_load_explicit(&cg_hooked_at, memory_order_relaxed) != CG_BEFORE_DRIVER;
}

void cg_start_after_fork(void);
