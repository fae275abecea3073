#include "state/call.h"

#include "core/probe/stream_poll.h"
#include "errors/api_error.h"
#include "errors/device_fault.h"
#include "hooks/fast_path.h"
#include "launch/launch.h"
#include "state/events.h"
#include "state/resets.h"

cg_call cg_quiet_call;

static bool is_launch(const cg_call *call) {
    return cg_launches(call->hook->role) && !call->was_quiet;
}

static void before(cg_call *call) {
    switch (call->hook->role) {
    case CG_ROLE_COPY:
    case CG_ROLE_WAIT_STREAM:
    case CG_ROLE_WAIT_DEVICE:
        call->sequence = cg_next_sequence();
        break;
    case CG_ROLE_RECORD_EVENT:
        cg_before_event_record(call);
        break;
    case CG_ROLE_WAIT_EVENT:
    case CG_ROLE_STREAM_WAIT_EVENT:
        cg_before_event_wait(call);
        break;
    /* These come before the call, after which another thread may be given the same handle. */
    case CG_ROLE_DESTROY_EVENT:
        cg_forget_event(call->handle);
        break;
    case CG_ROLE_DESTROY_STREAM:
        cg_detach_stream(cg_find_stream(call->thread, cg_stream_of(call)));
        break;
    case CG_ROLE_FREE:
        cg_track_free(call->handle);
        break;
    case CG_ROLE_UNMAP:
        cg_track_unmapping(call->address, call->bytes);
        break;
    case CG_ROLE_DESTROY_GRAPH:
        cg_forget_graph(call->handle);
        break;
    case CG_ROLE_HOLD:
        call->sequence = cg_last_sequence();
        break;
    case CG_ROLE_BEGIN_CAPTURE:
        cg_gate_close(&cg_capture_gate);
        cg_active_captures++;
        break;
    case CG_ROLE_END_CAPTURE:
        call->sequence = cg_capture_id(cg_driver_of(call), cg_stream_of(call).handle);
        break;
    default:
        break;
    }
}

void cg_launch_enter(cg_call *call, cg_thread *thread) {
    call->thread = thread;
    thread->call = call;
    call->faults_before = cg_count_faults();
    int saved_errno = *thread->errno_location;
    cg_before_launch(call);
    *thread->errno_location = saved_errno;
}

int cg_launch_leave(cg_call *call, int status) {
    cg_thread *thread = call->thread;
    int saved_errno = *thread->errno_location;
    status = cg_after_launch(call, status);
    thread->call = NULL;
    *thread->errno_location = saved_errno;
    return status;
}

void cg_call_enter(cg_call *call) {
    cg_thread *thread = call->thread = cg_current_thread;
    if (!thread)
        return;
    call->faults_before = call->was_quiet ? 0 : cg_count_faults();
    call->outer = thread->call;
    thread->call = call;
    int saved_errno = *thread->errno_location;
    if (call->hook->role == CG_ROLE_UNLOAD) /* first, as another thread may be given its handles */
        cg_unload_kernels(call->handle);
    else if (call->hook->role == CG_ROLE_RESET || call->hook->role == CG_ROLE_RELEASE)
        cg_before_reset(call);
    else if (!call->outer && !call->was_quiet)
        before(call);
    else if (is_launch(call) && is_launch(call->outer))
        call->outer->launched = cg_kernel_of(call);
    *thread->errno_location = saved_errno;
}

static void learn_names(const cg_call *call) {
    switch (call->hook->role) {
    case CG_ROLE_REGISTER:
        cg_register_kernel(call->kernel, call->name, call->thread->registering_image);
        break;
    case CG_ROLE_REGISTER_IMAGE:
        call->thread->registering_image = call->image;
        break;
    case CG_ROLE_NAME:
        cg_name_kernel(*call->out, call->out_kind, call->name, call->handle);
        break;
    case CG_ROLE_ALIAS:
        cg_alias_kernel(*call->out, call->out_kind, call->kernel);
        break;
    case CG_ROLE_CREATE_CONTEXT:
        cg_add_context(*call->out, *call->ordinal);
        break;
    case CG_ROLE_CREATE_GREEN_CONTEXT:
        cg_add_green_context(cg_driver_of(call), *call->out, *call->ordinal);
        break;
    case CG_ROLE_RESET:
    case CG_ROLE_RELEASE:
        cg_after_reset(call);
        break;
    default:
        break;
    }
}

static void after_success(cg_call *call) {
    switch (call->hook->role) {
    case CG_ROLE_WAIT_STREAM:
        if (call->sequence)
            cg_complete_stream(cg_find_stream(call->thread, cg_stream_of(call)), call->sequence);
        break;
    case CG_ROLE_COPY:
        if (call->sequence && call->blocks)
            cg_complete_behind_copy(cg_track_stream(call->thread, cg_stream_of(call)),
                                    call->sequence);
        break;
    case CG_ROLE_WAIT_EVENT:
    case CG_ROLE_STREAM_WAIT_EVENT:
        cg_after_event_wait(call);
        break;
    case CG_ROLE_WAIT_DEVICE:
        if (call->sequence)
            cg_complete_context(call->handle ? call->handle
                                             : cg_current_context(cg_driver_of(call)),
                                call->sequence);
        break;
    case CG_ROLE_HOLD:
        cg_after_hold(call);
        break;
    case CG_ROLE_MAP:
        cg_track_mapping(call);
        break;
    case CG_ROLE_BEGIN_CAPTURE:
        if (call->handle) /* the graph may hold other nodes already */
            cg_record_captured(cg_capture_id(cg_driver_of(call), cg_stream_of(call).handle), NULL,
                               NULL, false);
        break;
    case CG_ROLE_ALLOCATE:
        cg_track_allocation(call);
        break;
    case CG_ROLE_END_CAPTURE:
        if (call->out)
            cg_record_graph(cg_driver_of(call), *call->out, call->sequence);
        break;
    case CG_ROLE_INSTANTIATE:
        cg_record_executable(cg_driver_of(call), call->out ? *call->out : (void *)call->kernel,
                             call->handle);
        break;
    default:
        break;
    }
    cg_handle_success(call);
}

static bool has_ended(const cg_call *end_capture, int status) {
    return end_capture->sequence &&
           (status == CUDA_SUCCESS || status == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
}

/* A call that passes both layers is dealt with once, in the outer. */
static int after(cg_call *call, int status) {
    cg_role role = call->hook->role;
    if (role == CG_ROLE_BEGIN_CAPTURE)
        cg_gate_open(&cg_capture_gate);
    if (role == CG_ROLE_BEGIN_CAPTURE ? status != CUDA_SUCCESS
                                      : role == CG_ROLE_END_CAPTURE && has_ended(call, status))
        cg_active_captures -= cg_active_captures > 0;
    if (role == CG_ROLE_RECORD_EVENT)
        cg_after_event_record(call, status == CUDA_SUCCESS);
    if (status == CUDA_SUCCESS)
        after_success(call);
    else
        cg_handle_api_error(call, status);
    return status;
}

int cg_call_leave(cg_call *call, int status) {
    cg_thread *thread = call->thread;
    if (!thread)
        return status;
    int saved_errno = *thread->errno_location;
    if (status == CUDA_SUCCESS)
        learn_names(call);
    if (!call->outer)
        status = after(call, status);
    thread->call = call->outer;
    *thread->errno_location = saved_errno;
    return status;
}
