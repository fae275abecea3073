#include "state/resets.h"

#include "state/allocations.h"
#include "state/streams.h"

void cg_before_reset(cg_call *call) {
    call->sequence = cg_next_sequence();
    if (call->handle)
        call->ending = cg_find_context(call->handle);
    else
        call->ending = cg_primary_context(call->ordinal ? *call->ordinal
                                                        : cg_current_record(call->thread)->gpu);
}

static bool is_still_active(const cg_call *release) {
    unsigned flags;
    int active = 1;
    return !CG_DRIVER_OK(cg_driver_of(release), cuDevicePrimaryCtxGetState, *release->ordinal,
                         &flags, &active) ||
           active;
}

void cg_after_reset(cg_call *call) {
    if (call->hook->role == CG_ROLE_RELEASE && is_still_active(call))
        return;
    /* Its work runs on in the primary context, where it may yet fault. */
    void *green = cg_remove_green_context(call->handle);
    if (green) {
        cg_move_streams(green, call->ending ? call->ending->handle : NULL);
        return;
    }
    if (!call->ending)
        return;
    void *handle = call->ending->handle;
    if (handle) {
        cg_complete_context(handle, call->sequence);
        cg_detach_streams_of_context(handle);
    }
    cg_forget_allocations(call, call->ending);
    cg_end_context(call->ending);
}
