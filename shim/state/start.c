#include "state/start.h"

#include <stdlib.h>

#include "core/base/clock.h"
#include "core/base/worker_thread.h"
#include "core/journal/writer.h"

#define JOURNAL_TIMEOUT (5 * CG_SECOND)

CG_READ_MOSTLY atomic_bool cg_cuda_has_started;
CG_READ_MOSTLY _Atomic cg_hook_time cg_hooked_at;
CG_READ_MOSTLY atomic_bool cg_was_imported;
static atomic_bool has_journal, forked_after_start, blocked_at_start;

static bool is_blocking_set(void) {
    const char *value = getenv("CUDA_LAUNCH_BLOCKING");
    return value && *value && !cg_equal(value, "0");
}

static void *start_journal(void *unused) {
    cg_start_journal();
    return unused;
}

void cg_ensure_journal(void) {
    if (!has_journal)
        has_journal =
            cg_run_on_worker_thread(start_journal, NULL, JOURNAL_TIMEOUT) != CG_NOT_STARTED;
}

void cg_note_cuda_started(void) {
    if (cg_cuda_has_started)
        return;
    blocked_at_start = is_blocking_set();
    cg_ensure_journal();
    cg_cuda_has_started = true;
}

bool cg_forked_after_start(void) {
    return forked_after_start;
}

/* Scripts set it themselves, at any time before the driver reads it. */
bool cg_launches_may_block(void) {
    return blocked_at_start || is_blocking_set();
}

void cg_start_after_fork(void) {
    forked_after_start = cg_cuda_has_started;
    has_journal = false;
}
