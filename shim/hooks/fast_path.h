/* Most calls teach the shim nothing unless they fail. Such a call is made quietly: the wrapper
 * marks the thread as being inside CUDA, and describes the call only afterwards, if there is a
 * reason to. All of this is inlined where the role is a constant. */
#pragma once

#include "errors/device_fault.h"
#include "errors/notes.h"
#include "state/allocations.h"
#include "state/control.h"
#include "state/graphs.h"
#include "state/pending.h"
#include "state/start.h"

typedef enum {
    CG_WATCHED,
    CG_QUIET,
    CG_STRAIGHT, /* nothing can be learnt, or another hooked call speaks for both */
} cg_passage;

/* Stands for any quiet call in progress. */
extern cg_call cg_quiet_call;

/* Names, addresses and contexts are learnt from inner calls too: the runtime's are the driver's. */
CG_INLINE bool cg_gives_names(cg_role role) {
    return role == CG_ROLE_REGISTER || role == CG_ROLE_REGISTER_IMAGE || role == CG_ROLE_NAME ||
           role == CG_ROLE_ALIAS || role == CG_ROLE_UNLOAD || role == CG_ROLE_LOOKUP ||
           role == CG_ROLE_CREATE_CONTEXT || role == CG_ROLE_CREATE_GREEN_CONTEXT ||
           role == CG_ROLE_RESET || role == CG_ROLE_RELEASE;
}

CG_INLINE bool cg_can_be_quiet(cg_role role, const cg_thread *thread, bool blocks, bool is_async) {
    if (cg_queues_work(role, is_async))
        return cg_current_mode() == CG_MODE_OFF && thread->page && cg_active_captures == 0;
    switch (role) {
    case CG_ROLE_ALLOCATE:
        return cg_current_mode() == CG_MODE_OFF;
    case CG_ROLE_FREE:
        return !cg_tracks_blocks;
    case CG_ROLE_COPY:
        return !blocks || !cg_may_have_pending_work();
    case CG_ROLE_WAIT_STREAM:
    case CG_ROLE_WAIT_EVENT:
    case CG_ROLE_STREAM_WAIT_EVENT:
        return !cg_may_have_pending_work();
    case CG_ROLE_WAIT_DEVICE:
        return !cg_may_have_pending_work() && !cg_count_faults();
    case CG_ROLE_RECORD_EVENT: /* what the event stood for until now is closed too */
        return !cg_may_have_pending_work() && cg_active_captures == 0;
    case CG_ROLE_DESTROY_EVENT:
    case CG_ROLE_DESTROY_STREAM:
        return !cg_tracks_streams();
    default:
        return cg_starts_cuda(role) || role == CG_ROLE_LAST_ERROR || role == CG_ROLE_PIN ||
               role == CG_ROLE_LOAD || role == CG_ROLE_OTHER;
    }
}

CG_INLINE cg_passage cg_passage_of(cg_role role, cg_thread *thread, const void *kernel, bool blocks,
                                   bool is_async) {
    if (!thread || cg_gives_names(role))
        return CG_WATCHED;
    cg_call *outer = thread->call;
    if (!outer) {
        cg_count_one(&thread->calls);
        if (role == CG_ROLE_QUERY && thread->page) /* it has launched, in this process */
            return CG_STRAIGHT;
        return cg_can_be_quiet(role, thread, blocks, is_async) ? CG_QUIET : CG_WATCHED;
    }
    if (!cg_launches(role) || outer == &cg_quiet_call || !cg_launches(outer->hook->role))
        return CG_STRAIGHT;
    /* A runtime's launch has reached the driver, which may know more about its kernel. */
    outer->driver_function = kernel;
    return outer->launched ? CG_STRAIGHT : CG_WATCHED;
}

/* Returns false if the call needs to be described after all. */
CG_INLINE bool cg_ends_quietly(const cg_hook *hook, cg_thread *thread, void *stream, bool is_async,
                               int status) {
    if (status != CUDA_SUCCESS)
        return status == CUDA_ERROR_NOT_READY;
    if (cg_queues_work(hook->role, is_async))
        cg_skip_launch(cg_track_stream(thread, cg_stream_for(thread, hook, stream)));
    if (hook->role == CG_ROLE_ALLOCATE)
        atomic_store_explicit(&cg_missed_blocks, true, memory_order_relaxed);
    return hook->role == CG_ROLE_LAST_ERROR || (cg_cuda_has_started && !cg_has_fresh_notes());
}
