/* A context's pinned memory, into which values are copied. A copy to pageable memory would wait for
 * other work with no bound. Pinning may wait for running kernels too, so it is done while there are
 * none, as before the context's first launch. Thread-safe. */
#pragma once

#include <stdatomic.h>

#include "state/call.h"

/* Zeroed, it has not been pinned. */
typedef struct {
    atomic_int state;
    char *memory;
    _Atomic uint64_t taken; /* a bit for each 64th of it */
} cg_pinned;

/* Call before each launch in sync mode. Pins the memory of the thread's context if it will be
 * needed, and now is a safe time. */
void cg_pin_if_idle(const cg_call *launch);

/* Call with a launch in flight, before its real call: it must not start during the pinning. */
void cg_await_pinning(void);

/* How many bytes each context has. */
size_t cg_pinned_size(void);

/* Returns NULL if the memory is not pinned, or has no such room now. Adds its parts to `taken`. */
void *cg_take_pinned(cg_pinned *pinned, size_t bytes, uint64_t *taken);
void cg_return_pinned(cg_pinned *pinned, uint64_t taken);

/* A reset has undone the pinning. */
void cg_forget_pinning(cg_pinned *pinned);

void cg_pinning_after_fork(void);
