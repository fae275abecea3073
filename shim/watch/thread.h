/* What the shim keeps for each thread that calls CUDA. Records are reused, never freed, so other
 * threads may read the atomic members at any time. */
#pragma once

#include "real/driver.h"
#include "watch/call.h"

typedef struct cg_thread {
    struct cg_thread *next;
    atomic_bool in_use;
    uint64_t serial; /* differs between the threads that reuse this record */

    /* A launch is in flight from before the real call until it is finished or on record. */
    atomic_uint flight; /* odd while in flight */
    _Atomic(struct cg_kernel *) flight_kernel;
    _Atomic(void *) flight_context; /* NULL until known */

    cg_call *call; /* the innermost hooked call in progress */
    int *errno_location;
    int last_failure; /* already dealt with, should cudaGetLastError repeat it */
    const void *registering_image;
    const void *last_allocator; /* the caller of the latest allocation */
    bool last_allocator_caches;
    void *known_context;
    int known_gpu; /* of that context */
    cg_driver driver;
    cg_targets targets;
} cg_thread;

extern _Thread_local cg_thread *cg_own_thread;
cg_thread *cg_adopt_thread(void);

/* Returns NULL if memory has run out. The call then goes unwatched. */
static inline cg_thread *cg_this_thread(void) {
    return cg_own_thread ? cg_own_thread : cg_adopt_thread();
}

/* Whether any call has ever gone unwatched for want of memory. */
bool cg_some_thread_unwatched(void);

cg_thread *cg_first_thread(void);

static inline const cg_driver *cg_driver_of(const cg_call *call) {
    return cg_refresh_driver(&call->thread->driver);
}

void cg_threads_after_fork(void);
