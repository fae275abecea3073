#include "watch/open_launches.h"

#include "base/lock.h"
#include "watch/thread.h"

#define MOST_STREAMS 512
#define ORPHANED ((void *)-1)

typedef struct {
    cg_stream stream;
    cg_stream_state state;
    uint64_t latest;            /* the ticket of its newest launch */
    uint64_t latest_unrecorded; /* or 0 */
} stream_record;

static cg_lock lock;
static atomic_uint_fast64_t tickets;
static cg_launch launches[CG_MOST_OPEN_LAUNCHES];
static size_t launch_count;
static stream_record streams[MOST_STREAMS];
static atomic_size_t stream_count;
static bool lost_track; /* of a whole stream, so for good */

cg_stream cg_stream_of(const cg_call *call) {
    void *handle = call->stream             ? call->stream
                   : call->hook->per_thread ? CG_STREAM_PER_THREAD
                                            : CG_STREAM_LEGACY;
    return (cg_stream){cg_current_context(cg_driver_of(call)), handle,
                       handle == CG_STREAM_PER_THREAD ? call->thread->serial : 0};
}

static bool is_same(cg_stream a, cg_stream b) {
    bool names_itself =
        a.handle != CG_STREAM_LEGACY && a.handle != CG_STREAM_PER_THREAD && a.handle != ORPHANED;
    return a.handle == b.handle && a.owner == b.owner && (names_itself || a.context == b.context);
}

static bool shares_context(cg_stream a, cg_stream b) {
    return a.context == b.context;
}

static stream_record *find_stream(cg_stream stream) {
    for (size_t i = 0; i < stream_count; i++)
        if (is_same(streams[i].stream, stream))
            return &streams[i];
    return NULL;
}

static stream_record *add_stream(cg_stream stream) {
    stream_record *record = find_stream(stream);
    if (!record && stream_count < MOST_STREAMS) {
        record = &streams[stream_count++];
        *record = (stream_record){.stream = stream};
    }
    lost_track |= !record;
    return record;
}

static void mark_unrecorded(stream_record *record, uint64_t ticket) {
    if (record && ticket > record->latest_unrecorded)
        record->latest_unrecorded = ticket;
}

/* A repeat of an open launch takes its place. When there is no room, the oldest gives way. */
static cg_launch *slot_for(const cg_launch *launch) {
    cg_launch *oldest = launches;
    for (cg_launch *open = launches; open < launches + launch_count; open++) {
        if (open->trace->hash == launch->trace->hash && open->kernel == launch->kernel &&
            open->graph == launch->graph && is_same(open->stream, launch->stream))
            return open;
        oldest = open->ticket < oldest->ticket ? open : oldest;
    }
    if (launch_count < CG_MOST_OPEN_LAUNCHES) {
        launches[launch_count].trace = NULL;
        return &launches[launch_count++];
    }
    mark_unrecorded(find_stream(oldest->stream), oldest->ticket);
    return oldest;
}

uint64_t cg_take_ticket(void) {
    return stream_count ? ++tickets : 0;
}

void cg_open_launch(cg_launch launch, cg_stream_state state) {
    cg_trace *replaced = NULL;
    cg_lock_take(&lock);
    launch.ticket = ++tickets;
    stream_record *record = add_stream(launch.stream);
    if (record) {
        record->latest = launch.ticket;
        record->state = state > record->state ? state : record->state;
    }
    if (launch.trace) {
        cg_launch *slot = slot_for(&launch);
        replaced = slot->trace;
        *slot = launch;
    } else {
        mark_unrecorded(record, launch.ticket);
    }
    cg_lock_release(&lock);
    cg_release_trace(replaced);
}

cg_stream_state cg_state_of(cg_stream stream) {
    if (stream_count == 0)
        return CG_STREAM_CLEAR;
    cg_lock_take(&lock);
    const stream_record *record = find_stream(stream);
    cg_stream_state state = record ? record->state : CG_STREAM_CLEAR;
    cg_lock_release(&lock);
    return state;
}

static void close_matching(bool (*matches)(cg_stream, cg_stream), cg_stream stream,
                           uint64_t ticket) {
    if (ticket == 0)
        return;
    cg_lock_take(&lock);
    for (size_t i = launch_count; i-- > 0;) {
        if (launches[i].ticket < ticket && matches(launches[i].stream, stream)) {
            cg_release_trace(launches[i].trace);
            launches[i] = launches[--launch_count];
        }
    }
    for (size_t i = stream_count; i-- > 0;) {
        if (!matches(streams[i].stream, stream))
            continue;
        if (streams[i].latest_unrecorded < ticket)
            streams[i].latest_unrecorded = 0;
        if (streams[i].latest < ticket)
            streams[i] = streams[--stream_count];
    }
    cg_lock_release(&lock);
}

void cg_close_stream(cg_stream stream, uint64_t ticket) {
    close_matching(is_same, stream, ticket);
}

void cg_close_context(void *context, uint64_t ticket) {
    close_matching(shares_context, (cg_stream){.context = context}, ticket);
}

void cg_orphan_stream(cg_stream stream) {
    cg_lock_take(&lock);
    stream_record *record = find_stream(stream);
    if (record) {
        stream_record old = *record;
        cg_stream orphans = {old.stream.context, ORPHANED, 0};
        *record = streams[--stream_count];
        record = add_stream(orphans);
        record->latest = old.latest > record->latest ? old.latest : record->latest;
        mark_unrecorded(record, old.latest_unrecorded);
        for (size_t i = 0; i < launch_count; i++)
            if (is_same(launches[i].stream, stream))
                launches[i].stream = orphans;
    }
    cg_lock_release(&lock);
}

void cg_list_open_launches(void *context, cg_open_launches *list) {
    cg_lock_take(&lock);
    list->count = 0;
    list->has_unrecorded = lost_track || cg_some_thread_unwatched();
    for (size_t i = 0; i < launch_count; i++) {
        if (!context || launches[i].stream.context == context) {
            list->launches[list->count++] = launches[i];
            cg_share_trace(launches[i].trace);
        }
    }
    for (size_t i = 0; i < stream_count; i++)
        if (!context || streams[i].stream.context == context)
            list->has_unrecorded |= streams[i].latest_unrecorded != 0;
    cg_lock_release(&lock);
}

void cg_open_launches_after_fork(void) {
    cg_lock_reset(&lock);
    launch_count = 0;
    stream_count = 0;
}
