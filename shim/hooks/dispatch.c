#include "hooks/dispatch.h"

#include "core/diagnose/errors.h"
#include "core/probe/stream_poll.h"
#include "errors/api_error.h"
#include "errors/device_fault.h"
#include "hooks/lookup.h"
#include "launch/launch.h"
#include "state/allocations.h"
#include "state/control.h"
#include "state/events.h"
#include "state/graphs.h"
#include "state/resets.h"
#include "state/streams.h"

cg_call cg_fast_call;

static void take_sequence(cg_call *call) {
    call->sequence = cg_next_sequence();
}

static void note_last_sequence(cg_call *call) {
    call->sequence = cg_last_sequence();
}

static void complete_behind_copy(cg_call *call) {
    if (call->blocks)
        cg_complete_behind_copy(cg_track_stream(call->thread, cg_stream_of(call)), call->sequence);
}

static void complete_stream(cg_call *call) {
    cg_complete_stream(cg_find_stream(call->thread, cg_stream_of(call)), call->sequence);
}

static void complete_context(cg_call *call) {
    void *context = call->handle ? call->handle : cg_current_context(cg_driver_of(call));
    cg_complete_context(context, call->sequence);
}

static void forget_event(cg_call *call) {
    cg_forget_event(call->handle);
}

static void detach_stream(cg_call *call) {
    cg_detach_stream(cg_find_stream(call->thread, cg_stream_of(call)));
}

static void add_context(cg_call *call) {
    cg_add_context(*call->out, *call->ordinal);
}

static void add_green_context(cg_call *call) {
    cg_add_green_context(cg_driver_of(call), *call->out, *call->ordinal);
}

static void unload_kernels(cg_call *call) {
    cg_unload_kernels(call->handle);
}

static void name_kernel(cg_call *call) {
    cg_name_kernel(*call->out, call->out_kind, call->name, call->handle);
}

static void alias_kernel(cg_call *call) {
    cg_alias_kernel(*call->out, call->out_kind, call->kernel);
}

static void register_kernel(cg_call *call) {
    cg_register_kernel(call->kernel, call->name, call->thread->registering_image);
}

static void register_image(cg_call *call) {
    call->thread->registering_image = call->image;
}

static uint64_t capture_of(const cg_call *call) {
    return cg_capture_id(cg_driver_of(call), cg_stream_of(call).handle);
}

static void count_ended_capture(void) {
    cg_active_captures -= cg_active_captures > 0;
}

static void prepare_capture(cg_call *call) {
    (void)call;
    cg_gate_close(&cg_capture_gate);
    cg_active_captures++;
}

static void begin_capture(cg_call *call) {
    cg_gate_open(&cg_capture_gate);
    if (call->handle) /* the graph may hold other nodes already */
        cg_record_captured(capture_of(call), NULL, NULL, false);
}

static void cancel_capture(cg_call *call) {
    (void)call;
    cg_gate_open(&cg_capture_gate);
    count_ended_capture();
}

static void identify_capture(cg_call *call) {
    call->capture = capture_of(call);
}

static void end_capture(cg_call *call) {
    if (call->capture)
        count_ended_capture();
    if (call->out)
        cg_record_graph(cg_driver_of(call), *call->out, call->capture);
}

static void end_failed_capture(cg_call *call) {
    if (call->capture && call->status == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED)
        count_ended_capture();
}

static void record_executable(cg_call *call) {
    void *executable = call->out ? *call->out : (void *)call->kernel;
    cg_record_executable(cg_driver_of(call), executable, call->handle);
}

static void forget_graph(cg_call *call) {
    cg_forget_graph(call->handle);
}

static void wrap_function(cg_call *call) {
    if (call->out)
        *call->out = cg_wrap_driver_function(call->wrappers, call->name, *call->out);
}

typedef void step(cg_call *call);

static const struct row {
    step *before, *on_success, *on_failure;
} rows[] = {
#define NONE NULL
#define ROLE(name, scope, condition, action, ...) [CG_ROLE_##name] = {__VA_ARGS__},
#include "hooks/roles.def"
};

/* A call that took the fast path has been made already, and needs only its status dealt with. */
static const struct row *row_of(const cg_call *call) {
    static const struct row no_steps;
    return call->took_fast_path ? &no_steps : &rows[cg_row_of(call->hook->role, call->is_async)];
}

void cg_call_enter(cg_call *call) {
    cg_thread *thread = call->thread;
    if (!thread)
        return;
    call->faults_before = call->took_fast_path ? 0 : cg_count_faults();
    call->outer = thread->call;
    thread->call = call;
    step *before = row_of(call)->before;
    int saved_errno = *thread->errno_location;
    if (before)
        before(call);
    *thread->errno_location = saved_errno;
}

static void handle_status(const cg_call *call) {
    if (call->status == CUDA_SUCCESS)
        cg_handle_success(call);
    else if (cg_current_mode() == CG_MODE_OFF)
        return;
    else if (cg_is_sticky(call->status))
        cg_handle_device_fault(call, call->status, call->faulted_in_wait);
    else
        cg_handle_api_error(call, call->status);
}

int cg_call_leave(cg_call *call, int status) {
    cg_thread *thread = call->thread;
    /* A function that is handed out unwrapped could never be watched later. */
    if (!thread && call->hook->role == CG_ROLE_LOOKUP && status == CUDA_SUCCESS)
        wrap_function(call);
    if (!thread)
        return status;
    int saved_errno = *thread->errno_location;
    call->status = status;
    step *after = status == CUDA_SUCCESS ? row_of(call)->on_success : row_of(call)->on_failure;
    if (after)
        after(call);
    if (!call->outer) /* so a call that passes both layers is reported once */
        handle_status(call);
    thread->call = call->outer;
    *thread->errno_location = saved_errno;
    return call->status;
}
