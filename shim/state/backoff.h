/* Stops waiting for a kernel or a graph that times out again and again. It is tried again after a
 * hundred times the wait limit, so time-outs cost a job about 1% at most, and a kernel that was
 * only held up a few times is waited for again. A zeroed one has seen no time-out. */
#pragma once

#include <stdatomic.h>

#include "core/base/clock.h"
#include "core/base/settings.h"

#define CG_MAX_TIMEOUTS 3
#define CG_BACKOFF_WAITS 100

typedef struct {
    atomic_uint timeouts;
    atomic_uint_fast64_t latest;
} cg_backoff;

static inline void cg_count_timeout(cg_backoff *backoff) {
    backoff->latest = cg_now();
    backoff->timeouts++;
}

static inline bool cg_is_backing_off(const cg_backoff *backoff) {
    if (backoff->timeouts < CG_MAX_TIMEOUTS)
        return false;
    uint64_t latest = backoff->latest;
    return (cg_now() - latest) / CG_BACKOFF_WAITS < cg_get_settings()->wait_limit;
}
