#include "state/events.h"

#include "core/base/lock.h"
#include "core/base/pointer_map.h"
#include "state/graphs.h"
#include "state/streams.h"

typedef struct {
    const void *handle;
    cg_stream_record *stream; /* NULL while it is not known */
    uint64_t sequence;
    unsigned recorders; /* the calls that are recording it now */
    bool is_contested;  /* two of them overlapped, so either may have come last */
    bool is_in_graph;   /* a graph launch may record it again, unseen */
    bool is_behind_hold;
} event;

static cg_lock lock;
static cg_pointer_map events = {.entry_size = sizeof(event), .max_slots = 1 << 15};

void cg_before_event_record(cg_call *call) {
    if (!cg_tracks_streams())
        return;
    cg_lock_take(&lock);
    event *recorded = cg_map_put(&events, call->handle);
    if (recorded) {
        recorded->stream = NULL;
        recorded->is_contested = recorded->recorders++ > 0;
        call->sequence = cg_next_sequence();
    }
    cg_lock_release(&lock);
}

void cg_after_event_record(cg_call *call) {
    if (!call->sequence)
        return;
    bool succeeded = call->status == CUDA_SUCCESS;
    cg_stream stream = cg_stream_of(call);
    bool is_captured = succeeded && cg_capture_of(call, stream.handle);
    cg_stream_record *record =
        succeeded && !is_captured ? cg_track_stream(call->thread, stream) : NULL;
    bool is_behind_hold = record && cg_has_pending_holds() && cg_is_behind_hold(record);
    cg_lock_take(&lock);
    event *recorded = cg_map_find(&events, call->handle);
    if (recorded && recorded->recorders) {
        recorded->recorders--;
        recorded->is_in_graph |= is_captured;
        recorded->stream = recorded->is_contested || recorded->is_in_graph ? NULL : record;
        recorded->sequence = call->sequence;
        recorded->is_behind_hold = is_behind_hold;
    }
    cg_lock_release(&lock);
}

static event look_up(const void *handle) {
    cg_lock_take(&lock);
    const event *known = cg_map_find(&events, handle);
    event copy = known && known->stream ? *known : (event){0};
    cg_lock_release(&lock);
    return copy;
}

void cg_before_event_wait(cg_call *call) {
    call->sequence = look_up(call->handle).sequence;
}

void cg_after_event_wait(cg_call *call) {
    event awaited = call->sequence ? look_up(call->handle) : (event){0};
    /* If it was recorded again meanwhile, the call may have meant either point. */
    if (!awaited.stream || awaited.sequence != call->sequence)
        return;
    if (call->hook->role == CG_ROLE_WAIT_EVENT) {
        cg_complete_stream(awaited.stream, awaited.sequence);
        return;
    }
    cg_stream stream = cg_stream_of(call);
    if (cg_capture_of(call, stream.handle))
        return;
    cg_stream_record *waiting = cg_track_stream(call->thread, stream);
    cg_add_dependency(waiting, awaited.stream, awaited.sequence);
    if (awaited.is_behind_hold && cg_has_pending_holds())
        cg_hold_stream(waiting, 0);
}

void cg_forget_event(const void *handle) {
    cg_lock_take(&lock);
    event *known = cg_map_find(&events, handle);
    if (known)
        cg_map_remove(&events, known);
    cg_lock_release(&lock);
}

void cg_events_after_fork(void) {
    cg_lock_reset(&lock);
    cg_map_abandon(&events);
}
