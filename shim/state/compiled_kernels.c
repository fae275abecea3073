#include "state/compiled_kernels.h"

#include <stdlib.h>

#include "core/base/lock.h"
#include "core/base/worker_thread.h"
#include "core/stack/python.h"
#include "state/callsite_cache.h"
#include "state/kernels.h"

#define MAX_SLOTS 2048
#define READ_TIMEOUT CG_SECOND

typedef struct {
    const void *key;
    const cg_compiled_checks *checks;
} entry;

typedef struct {
    cg_compiled_checks checks;
    const char *kernel;
    cg_backtrace *backtrace;
} reading;

static cg_lock lock;
static cg_pointer_map entries = {.entry_size = sizeof(entry), .max_slots = MAX_SLOTS};

static void *read_source(void *argument) {
    reading *job = argument;
    cg_find_compiled_checks(job->kernel, &job->backtrace->python, &job->checks);
    return NULL;
}

static const cg_compiled_checks *find_checks(const cg_call *call) {
    reading *job = calloc(1, sizeof *job);
    if (!job)
        return NULL;
    job->kernel = call->launched->name;
    job->backtrace = cg_backtrace_of_call(call);
    if (job->backtrace &&
        cg_run_on_worker_thread(read_source, job, READ_TIMEOUT) == CG_STILL_RUNNING)
        return NULL; /* NOLINT(clang-analyzer-unix.Malloc): that thread still uses it */
    cg_release_backtrace(job->backtrace);
    if (job->checks.count)
        return &job->checks;
    free(job);
    return NULL;
}

const cg_compiled_checks *cg_compiled_checks_of(const cg_call *call) {
    const void *state;
    /* There is no key until the thread has taken one backtrace. */
    if (!cg_python_key(&state))
        cg_release_backtrace(cg_backtrace_of_call(call));
    uint64_t stack = cg_python_key(&state);
    const void *key = stack ? (const void *)(cg_mix(stack, (uintptr_t)call->launched) | 1) : NULL;
    cg_lock_take(&lock);
    const entry *known = cg_map_find(&entries, key);
    const cg_compiled_checks *checks = known ? known->checks : NULL;
    bool is_new = !known && cg_map_put(&entries, key);
    cg_lock_release(&lock);
    if (!is_new)
        return checks;
    checks = find_checks(call);
    cg_lock_take(&lock);
    ((entry *)cg_map_find(&entries, key))->checks = checks;
    cg_lock_release(&lock);
    return checks;
}

void cg_compiled_kernels_after_fork(void) {
    if (cg_lock_reset(&lock))
        cg_map_abandon(&entries);
}
