#include "watch/faults.h"

#include <pthread.h>

#include "base/lock.h"
#include "watch/assertion_tap.h"
#include "watch/blame.h"
#include "watch/findings.h"
#include "watch/open_launches.h"
#include "watch/thread.h"

#define MOST_LOST_CONTEXTS 64
#define REPORT_PATIENCE (5 * CG_SECOND)

static cg_lock lock;
static void *lost_contexts[MOST_LOST_CONTEXTS];
static size_t lost_count;
static atomic_int reports_in_progress;

/* Any call may repeat another context's error, so only a launch's own wait shows a second fault. */
static bool claim_report(void *context, bool waited) {
    cg_lock_take(&lock);
    bool is_new = lost_count == 0 || (waited && lost_count < MOST_LOST_CONTEXTS);
    for (size_t i = 0; i < lost_count; i++)
        is_new = is_new && lost_contexts[i] && lost_contexts[i] != context;
    if (is_new) {
        lost_contexts[lost_count++] = context;
        reports_in_progress++;
    }
    cg_lock_release(&lock);
    return is_new;
}

static const cg_import *runtime_synchronize(const char *version) {
#define IMPORT(id, soname, name) {name, soname},
    static const cg_import imports[] = {CG_RUNTIME_VERSIONS(IMPORT, "cudaStreamSynchronize")};
    for (size_t i = 0; i < CG_COUNT(imports); i++)
        if (cg_equal(imports[i].version, version))
            return &imports[i];
    return NULL;
}

/* A real wait returns at once on a lost context. It makes the driver print the assertion, which a
 * query may not, and in the caller's runtime it sets the state that cudaGetLastError reads. */
static void synchronize(const cg_call *call, bool in_callers_runtime) {
    const cg_driver *driver = cg_driver_of(call);
    cg_role role = call->hook->role;
    void *stream = cg_stream_of(call).handle;
    const cg_import *import = in_callers_runtime ? runtime_synchronize(call->version) : NULL;
    int (*wait)(void *) = import ? cg_call_target(call->thread, import, call->caller) : NULL;
    int mode = cg_relax_capture_mode(driver);
    if (wait)
        wait(stream);
    else if (role == CG_ROLE_WAIT_EVENT && driver->cuEventSynchronize)
        driver->cuEventSynchronize(call->handle);
    else if ((role == CG_ROLE_LAUNCH || role == CG_ROLE_REPLAY || role == CG_ROLE_WAIT_STREAM ||
              role == CG_ROLE_COPY) &&
             driver->cuStreamSynchronize)
        driver->cuStreamSynchronize(stream);
    cg_restore_capture_mode(driver, mode);
}

static bool has_flushed_assertion(const cg_call *call) {
    return call->blocks || cg_contains(call->hook->name, "Synchronize") || cg_has_seen_assertion();
}

void cg_fault_surfaced(const cg_call *call, int code, bool waited) {
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    void *context = cg_current_context(cg_driver_of(call));
    bool reports = claim_report(context, waited);
    cg_inquiry inquiry;
    bool has_memory = reports && cg_begin_inquiry(&inquiry, call, code);
    if (reports)
        cg_own_journal()->has_faulted = true;
    if (waited || (reports && code == CG_ERROR_ASSERT && !has_flushed_assertion(call)))
        synchronize(call, waited);
    if (has_memory) {
        if (code == CG_ERROR_ASSERT)
            inquiry.facts.assertion = cg_take_assertion();
        cg_publish(cg_blame(&inquiry, context, waited));
    }
    cg_note_later_test();
    if (reports)
        reports_in_progress--;
    /* Once this thread has the error, it may end the process before the report is out. */
    for (uint64_t start = cg_now(); reports_in_progress > 0 && cg_now() - start < REPORT_PATIENCE;)
        cg_sleep(CG_MILLISECOND);
    pthread_setcancelstate(cancel_state, NULL);
}

void cg_forget_faults(void) {
    cg_lock_take(&lock);
    lost_count = 0;
    cg_lock_release(&lock);
}

void cg_faults_after_fork(void) {
    cg_lock_reset(&lock);
    reports_in_progress = 0;
}
