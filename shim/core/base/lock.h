/* A lock for short sections, which spins at first and then sleeps. Unlike a pthread mutex, it can
 * be inspected and reset in a forked child. A zeroed lock is free. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "core/base/clock.h"

typedef struct {
    atomic_bool held;
} cg_lock;

static inline bool cg_lock_try(cg_lock *lock) {
    return !atomic_exchange_explicit(&lock->held, true, memory_order_acquire);
}

static inline void cg_lock_take(cg_lock *lock) {
    for (unsigned tries = 0; !cg_lock_try(lock); tries++)
        if (tries > 100)
            cg_sleep(50 * CG_MICROSECOND);
}

static inline void cg_lock_release(cg_lock *lock) {
    atomic_store_explicit(&lock->held, false, memory_order_release);
}

/* Takes the lock and disables cancellation. File calls are cancellation points, and a cancelled
 * thread would never release the lock. */
static inline int cg_lock_for_files(cg_lock *lock) {
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    cg_lock_take(lock);
    return cancel_state;
}

static inline void cg_unlock_after_files(cg_lock *lock, int cancel_state) {
    cg_lock_release(lock);
    pthread_setcancelstate(cancel_state, NULL);
}

/* Frees the lock in a forked child. Returns whether it was held, in which case the data that it
 * guards may be half written. */
static inline bool cg_lock_reset(cg_lock *lock) {
    return atomic_exchange(&lock->held, false);
}
