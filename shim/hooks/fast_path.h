/* Most calls tell the shim nothing unless they fail. For those, the wrapper only marks the thread
 * as being inside CUDA, and describes the call afterwards if there is a reason to. All of this is
 * inlined into wrappers, where the role is a constant. */
#pragma once

#include "errors/device_fault.h"
#include "errors/notes.h"
#include "hooks/dispatch.h"
#include "state/allocations.h"
#include "state/control.h"
#include "state/graphs.h"
#include "state/pending.h"
#include "state/start.h"

typedef enum {
    CG_FULL_PATH,
    CG_FAST_PATH,
    CG_PASS_THROUGH, /* nothing can be learnt, or an outer hooked call deals with it */
} cg_path;

/* The parts of a call's description that the fast path needs. */
typedef struct {
    const cg_hook *hook;
    cg_thread *thread;
    const void *kernel;
    void *stream;
    bool blocks, is_async;
} cg_call_summary;

/* The conditions in roles.def. */
#define CG_IF_always true
#define CG_IF_never false
#define CG_IF_is_off (cg_current_mode() == CG_MODE_OFF)
#define CG_IF_is_off_and_known (CG_IF_is_off && call.thread->page && cg_active_captures == 0)
#define CG_IF_nothing_pending (!cg_may_have_pending_work())
#define CG_IF_completes_nothing (!call.blocks || CG_IF_nothing_pending)
#define CG_IF_no_work_or_faults (CG_IF_nothing_pending && !cg_count_faults())
#define CG_IF_no_work_or_captures (CG_IF_nothing_pending && cg_active_captures == 0)
#define CG_IF_tracks_no_streams (!cg_tracks_streams())
#define CG_IF_tracks_no_blocks (!cg_tracks_blocks)

/* What a call that succeeded on the fast path still records. */
#define CG_THEN_NONE (void)0
#define CG_THEN_miss_block cg_miss_block()
#define CG_THEN_skip_launch \
    cg_skip_launch(cg_track_stream(call.thread, cg_stream_for(call.thread, call.hook, call.stream)))

CG_INLINE bool cg_sees_inner_calls(cg_role role) {
    enum { OUTER, ALL };
    static const bool scopes[] = {
#define ROLE(name, scope, ...) [CG_ROLE_##name] = (scope) == ALL,
#include "hooks/roles.def"
#undef ROLE
    };
    return scopes[role];
}

CG_INLINE bool cg_allows_fast_path(cg_call_summary call) {
    /* NOLINTBEGIN(bugprone-branch-clone): many roles share a condition */
    switch (cg_row_of(call.hook->role, call.is_async)) {
#define ROLE(name, scope, condition, ...) \
    case CG_ROLE_##name:                  \
        return CG_IF_##condition;
#include "hooks/roles.def"
#undef ROLE
    }
    /* NOLINTEND(bugprone-branch-clone) */
    return false;
}

CG_INLINE cg_path cg_choose_path(cg_call_summary call) {
    cg_role role = call.hook->role;
    if (!call.thread || cg_sees_inner_calls(role))
        return CG_FULL_PATH;
    cg_call *outer = call.thread->call;
    if (!outer) {
        cg_count_one(&call.thread->calls);
        if (role == CG_ROLE_QUERY && call.thread->page) /* CUDA has started in this process */
            return CG_PASS_THROUGH;
        return cg_allows_fast_path(call) ? CG_FAST_PATH : CG_FULL_PATH;
    }
    if (!cg_launches(role) || outer == &cg_fast_call || !cg_launches(outer->hook->role))
        return CG_PASS_THROUGH;
    /* A runtime's launch has reached the driver, which may know more about its kernel. */
    outer->driver_function = call.kernel;
    return outer->launched && !outer->needs_layout ? CG_PASS_THROUGH : CG_FULL_PATH;
}

/* Returns false if the call must be described after all. */
CG_INLINE bool cg_end_fast_path(cg_call_summary call, int status) {
    if (status != CUDA_SUCCESS)
        return status == CUDA_ERROR_NOT_READY;
    /* NOLINTBEGIN(bugprone-branch-clone): most roles record nothing */
    switch (cg_row_of(call.hook->role, call.is_async)) {
#define ROLE(name, scope, condition, action, ...) \
    case CG_ROLE_##name:                          \
        CG_THEN_##action;                         \
        break;
#include "hooks/roles.def"
#undef ROLE
    }
    /* NOLINTEND(bugprone-branch-clone) */
    return call.hook->role == CG_ROLE_LAST_ERROR || (cg_cuda_has_started && !cg_has_fresh_notes());
}
