/* How far each stream is known to have got. Launches and waits take sequence numbers from one
 * counter, and a successful wait completes the launches that it is sure to have covered: those
 * before it on its own stream, and those that they in turn waited for. A stream has a record only
 * once it has had a launch left pending. Thread-safe; what a launch needs takes no lock once that
 * record exists. */
#pragma once

#include "core/journal/writer.h"
#include "state/contexts.h"

typedef struct {
    void *context;
    void *handle;   /* never NULL: a default stream has its explicit handle */
    uint64_t owner; /* the thread, for a per-thread default stream */
} cg_stream;

#define CG_MAX_DEPENDENCIES 8

typedef struct cg_stream_record {
    _Atomic(void *) handle, context;
    _Atomic uint64_t owner;
    uint32_t index;
    atomic_bool waits_with_legacy; /* it is the legacy stream, or a blocking one */

    _Atomic uint64_t latest; /* the sequence number of its newest launch */
    _Atomic uint64_t
        before_latest; /* the last sequence number that was given out before that launch began */
    _Atomic uint64_t blocked; /* its newest launch that may be waiting for the host */
    _Atomic uint64_t held;    /* its newest host function or value wait, or wait for one */

    /* Private. */
    atomic_uint dependency_count;
    struct {
        uint64_t sequence, source_sequence;
        struct cg_stream_record *source;
    } dependencies[CG_MAX_DEPENDENCIES];
} cg_stream_record;

extern _Atomic uint64_t cg_sequence_counter;
extern atomic_uint cg_stream_count;

/* A launch takes its sequence number after the real call, and a wait before it. */
CG_INLINE uint64_t cg_next_sequence(void) {
    return ++cg_sequence_counter;
}

CG_INLINE uint64_t cg_last_sequence(void) {
    return atomic_load_explicit(&cg_sequence_counter, memory_order_acquire);
}

CG_INLINE bool cg_tracks_streams(void) {
    return atomic_load_explicit(&cg_stream_count, memory_order_acquire) > 0;
}

/* 0 if no launch is pending, 1 if one may be, or the mark of a thread that is finding out. */
extern atomic_uintptr_t cg_pending_state;

/* If not, waits and events tell nothing new. */
CG_INLINE bool cg_may_have_pending_work(void) {
    return atomic_load_explicit(&cg_pending_state, memory_order_acquire) != 0;
}

CG_INLINE cg_stream_marks *cg_marks_of(const cg_stream_record *stream) {
    return &cg_own_journal()->streams[stream->index];
}

CG_INLINE void cg_raise_mark(_Atomic uint64_t *mark, uint64_t sequence) {
    uint64_t known = atomic_load_explicit(mark, memory_order_relaxed);
    while (known < sequence && !atomic_compare_exchange_weak(mark, &known, sequence)) {
    }
}

CG_INLINE void cg_note_latest(cg_stream_record *stream, uint64_t sequence) {
    cg_raise_mark(&stream->latest, sequence);
    if (cg_pending_state != 1)
        cg_pending_state = 1;
}

/* A call's stream, in the calling thread's context. */
CG_INLINE cg_stream cg_stream_for(cg_thread *thread, const cg_hook *hook, void *handle) {
    handle = handle ? handle : hook->per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
    return (cg_stream){cg_context_of(thread), handle,
                       handle == CU_STREAM_PER_THREAD ? thread->serial : 0};
}

CG_INLINE cg_stream cg_stream_of(const cg_call *call) {
    return cg_stream_for(call->thread, call->hook, call->stream);
}

CG_INLINE bool cg_is_record_of(const cg_stream_record *record, cg_stream stream) {
    bool is_default = stream.handle == CU_STREAM_LEGACY || stream.handle == CU_STREAM_PER_THREAD;
    return record->handle == stream.handle &&
           (!is_default || (record->context == stream.context && record->owner == stream.owner));
}

cg_stream_record *cg_search_streams(cg_thread *thread, cg_stream stream, bool adds);

/* NULL if the stream has no record. */
CG_INLINE cg_stream_record *cg_find_stream(cg_thread *thread, cg_stream stream) {
    cg_stream_record *last = thread->last_stream;
    return last && cg_is_record_of(last, stream) ? last : cg_search_streams(thread, stream, false);
}

/* Never NULL. Streams that find no room share a record that nothing completes. The journal must
 * have been started, and the stream must not be capturing. */
CG_INLINE cg_stream_record *cg_track_stream(cg_thread *thread, cg_stream stream) {
    cg_stream_record *last = thread->last_stream;
    return last && cg_is_record_of(last, stream) ? last : cg_search_streams(thread, stream, true);
}

/* NULL if it is not known. */
void *cg_context_of_stream(uint32_t index);

/* All that the stream was given before the sequence number has finished. `stream` may be NULL. */
void cg_complete_stream(cg_stream_record *stream, uint64_t sequence);
/* The same, for a blocking copy, which has also waited as any work on that stream does. */
void cg_complete_behind_copy(cg_stream_record *stream, uint64_t sequence);
void cg_complete_context(const void *context, uint64_t sequence);

bool cg_has_pending_work(const cg_context *context);

/* A launch has become overdue, or an overdue one has finished. */
void cg_note_overdue_changed(void);

/* What the stream is given from now on waits for the host. `before` is as for a launch. */
void cg_hold_stream(cg_stream_record *stream, uint64_t before);
bool cg_has_pending_holds(void);
/* Whether its new work would wait for such a hold, its own or through the legacy stream. */
bool cg_is_behind_hold(const cg_stream_record *stream);

/* What `stream` is given from now on waits for what `source` was given before the sequence number.
 */
void cg_add_dependency(cg_stream_record *stream, cg_stream_record *source, uint64_t sequence);

/* Their handles may be reused, while their launches run on. `stream` may be NULL. */
void cg_detach_stream(cg_stream_record *stream);
void cg_detach_streams_of_context(const void *context);
/* The same for a green context's, which its primary context, if known, now answers for. */
void cg_move_streams(const void *green, void *primary);
void cg_detach_streams_of_thread(uint64_t serial);

void cg_streams_after_fork(void);
