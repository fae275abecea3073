#include "watch/launch.h"

#include "diagnose/errors.h"
#include "watch/assertion_tap.h"
#include "watch/control.h"
#include "watch/failures.h"
#include "watch/faults.h"
#include "watch/graphs.h"
#include "watch/open_launches.h"
#include "watch/snapshot.h"
#include "watch/thread.h"
#include "watch/wait.h"

typedef enum {
    PLAN_WAIT,
    PLAN_RECORD,         /* leave it open, with its stacks */
    PLAN_RECORD_BLOCKED, /* the same, and do not wait behind it either */
    PLAN_SKIP,           /* leave it open, at the least cost */
} plan;

static cg_kernel *kernel_of(const cg_call *call) {
    return cg_find_kernel(call->kernel, call->hook->driver_layer ? cg_driver_of(call) : NULL);
}

static bool is_replay(const cg_call *call) {
    return call->hook->role == CG_ROLE_REPLAY;
}

static cg_patience *patience_for(const cg_call *call) {
    static cg_patience for_unnamed_kernels;
    return call->launched ? &call->launched->patience : &for_unnamed_kernels;
}

static bool may_block(const cg_call *call) {
    if (is_replay(call))
        return cg_graph_may_block(call->handle);
    return (call->launched && call->launched->communicates) || cg_is_exhausted(patience_for(call));
}

static void count_timeout(const cg_call *call) {
    if (is_replay(call))
        cg_count_graph_timeout(call->handle);
    else
        cg_count_timeout(patience_for(call));
}

/* Waiting for a launch says something about it only if its stream was idle. A stream that may be
 * blocked gets one query, so that no time-out is paid twice. */
static plan clear_stream(const cg_call *call, plan wanted) {
    uint64_t ticket = cg_take_ticket();
    if (ticket == 0)
        return wanted;
    cg_stream stream = cg_stream_of(call);
    cg_stream_state state = stream.context ? cg_state_of(stream) : CG_STREAM_CLEAR;
    if (state == CG_STREAM_CLEAR)
        return wanted;
    bool patient = state == CG_STREAM_BUSY && wanted == PLAN_WAIT;
    int status = cg_wait_for_stream(cg_driver_of(call), stream.handle,
                                    patient ? cg_get_settings()->wait_limit : 0);
    if (status == CG_SUCCESS)
        cg_close_stream(stream, ticket);
    else if (cg_is_sticky(status))
        cg_fault_surfaced(call, status, false);
    if (status == CG_ERROR_NOT_READY && patient)
        count_timeout(call);
    return status == CG_ERROR_NOT_READY ? PLAN_RECORD_BLOCKED : wanted;
}

static plan choose_plan(const cg_call *call) {
    cg_mode mode = cg_current_mode();
    if (mode == CG_MODE_OFF || cg_launch_is_early() ||
        (!is_replay(call) && !cg_kernel_is_selected(call->launched)))
        return PLAN_SKIP;
    if (mode == CG_MODE_TRACE)
        return PLAN_RECORD;
    return clear_stream(call, may_block(call) ? PLAN_RECORD_BLOCKED : PLAN_WAIT);
}

/* A lost context may not say which GPU it was on. */
static void remember_gpu(const cg_call *call, void *context) {
    cg_thread *thread = call->thread;
    if (thread->known_context != context) {
        thread->known_context = context;
        thread->known_gpu = cg_current_gpu(cg_driver_of(call));
    }
}

void cg_before_launch(cg_call *call) {
    cg_thread *thread = call->thread;
    if (cg_current_mode() != CG_MODE_OFF)
        cg_install_assertion_tap();
    call->launched = is_replay(call) ? NULL : kernel_of(call);
    call->driver_function = call->hook->driver_layer ? call->kernel : NULL;
    call->plan = (int)choose_plan(call);
    if (call->plan == PLAN_WAIT)
        call->snapshot = cg_take_snapshot(call);
    atomic_store_explicit(&thread->flight_kernel, call->launched, memory_order_relaxed);
    atomic_store_explicit(&thread->flight_context, NULL, memory_order_relaxed);
    thread->flight++;
}

void cg_inner_launch(const cg_call *call) {
    call->outer->driver_function = call->kernel;
    if (!call->outer->launched)
        call->outer->launched = kernel_of(call);
}

static void leave_open(const cg_call *call, cg_stream stream, bool blocked, bool saw_fault) {
    cg_open_launch((cg_launch){.stream = stream,
                               .hook = call->hook,
                               .kernel = call->launched,
                               .graph = is_replay(call) ? call->handle : NULL,
                               .trace = call->plan == PLAN_SKIP ? NULL : cg_trace_here(),
                               .values = cg_read_snapshot(call->snapshot),
                               .saw_fault = saw_fault},
                   blocked ? CG_STREAM_BLOCKED : CG_STREAM_BUSY);
}

/* Returns the fault that the wait saw, or CG_SUCCESS. */
static int follow_launch(const cg_call *call) {
    const cg_driver *driver = cg_driver_of(call);
    cg_stream stream = cg_stream_of(call);
    atomic_store_explicit(&call->thread->flight_context, stream.context, memory_order_relaxed);
    remember_gpu(call, stream.context);

    /* The kernel's name may have come from the driver call that this one made. */
    bool blocks = call->plan == PLAN_RECORD_BLOCKED || may_block(call);
    int status = CG_WAIT_IMPOSSIBLE;
    if (call->plan == PLAN_WAIT && !blocks) {
        uint64_t ticket = cg_take_ticket();
        status = cg_wait_for_stream(driver, stream.handle, cg_get_settings()->wait_limit);
        if (status == CG_ERROR_NOT_READY)
            count_timeout(call);
        if (status == CG_SUCCESS) {
            cg_close_stream(stream, ticket);
            return CG_SUCCESS;
        }
    }
    /* A captured launch does not run now. Graphs are often captured before waiting starts. */
    uint64_t capture = cg_capture_id(driver, stream.handle);
    if (capture)
        cg_record_captured(capture, call->launched,
                           cg_current_mode() == CG_MODE_OFF || is_replay(call) ? NULL
                                                                               : cg_trace_here());
    else
        leave_open(call, stream, blocks || status == CG_ERROR_NOT_READY, cg_is_sticky(status));
    return cg_is_sticky(status) ? status : CG_SUCCESS;
}

int cg_after_launch(cg_call *call, int status) {
    bool launched = status == CG_SUCCESS;
    if (launched) {
        status = follow_launch(call);
    } else if (cg_is_sticky(status) && cg_get_settings()->launch_blocking) {
        /* The driver did the waiting, so the fault may be this launch's own. */
        launched = true;
        leave_open(call, cg_stream_of(call), false, true);
    }
    call->thread->flight++;
    cg_free_snapshot(call->snapshot);

    if (status == CG_SUCCESS)
        cg_call_succeeded(call);
    else if (launched && cg_current_mode() != CG_MODE_OFF)
        cg_fault_surfaced(call, status, true);
    else
        cg_call_failed(call, status);
    return status;
}
