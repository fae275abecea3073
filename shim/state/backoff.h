/* Stops waiting for a kernel or a graph that times out again and again. It is tried again after a
 * hundred times the wait limit, so time-outs cost a job about 1% at most, and a kernel that was
 * only held up a few times is not lost from sight for good. A zeroed one is fully patient. */
#pragma once

#include <stdatomic.h>

#include "core/base/clock.h"
#include "core/base/settings.h"

#define CG_MOST_TIMEOUTS 3
#define CG_RESTING_WAITS 100

typedef struct {
    atomic_uint timeouts;
    atomic_uint_fast64_t latest;
} cg_patience;

static inline void cg_count_timeout(cg_patience *patience) {
    patience->latest = cg_now();
    patience->timeouts++;
}

static inline bool cg_is_exhausted(const cg_patience *patience) {
    if (patience->timeouts < CG_MOST_TIMEOUTS)
        return false;
    uint64_t latest = patience->latest;
    return (cg_now() - latest) / CG_RESTING_WAITS < cg_get_settings()->wait_limit;
}
