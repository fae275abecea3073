#include "state/streams.h"

#include <errno.h>
#include <pthread.h>

#include "core/base/lock.h"
#include "core/base/worker_thread.h"

#define DETACHED ((void *)-1)
#define COPY_TIMEOUT (2 * CG_SECOND)

_Atomic uint64_t cg_sequence_counter;
atomic_uint cg_stream_count;
atomic_uintptr_t cg_pending_state;

static atomic_bool has_holds;
static cg_lock lock; /* for adding records, and for dependencies */
static cg_stream_record records[CG_MAX_STREAMS];
static cg_stream_record *const overflow_record = &records[CG_MAX_STREAMS - 1];

static cg_stream_record *find_record(cg_stream stream) {
    for (cg_stream_record *end = records + cg_stream_count, *one = records; one < end; one++)
        if (cg_is_record_of(one, stream))
            return one;
    return NULL;
}

/* Sequence numbers only rise, so whatever still refers to a reused record is complete already. */
static cg_stream_record *free_record(void) {
    cg_stream_record *one = records;
    while (one < records + cg_stream_count &&
           (one->handle != DETACHED || cg_is_pending(cg_marks_of(one), one->latest)))
        one++;
    if (one->index != one - records) /* other threads may be reading a reused one's */
        one->index = (uint32_t)(one - records);
    return one;
}

static cg_stream_record *add_record(cg_thread *thread, cg_stream stream) {
    const cg_driver *driver = cg_refresh_driver(&thread->driver);
    CUcontext context = stream.context;
    unsigned flags = 0;
    if (stream.handle != CU_STREAM_LEGACY && stream.handle != CU_STREAM_PER_THREAD) {
        CUstreamCaptureMode mode = cg_relax_capture_mode(driver);
        if (!CG_DRIVER_OK(driver, cuStreamGetCtx, stream.handle, &context))
            context = stream.context;
        if (!CG_DRIVER_OK(driver, cuStreamGetFlags, stream.handle, &flags))
            flags = CU_STREAM_NON_BLOCKING;
        cg_restore_capture_mode(driver, mode);
    }
    cg_lock_take(&lock);
    cg_stream_record *record = find_record(stream);
    if (!record && (record = free_record()) != overflow_record) {
        record->context = context;
        record->owner = stream.owner;
        record->waits_with_legacy = !(flags & CU_STREAM_NON_BLOCKING);
        record->before_latest = 0;
        record->dependency_count = 0;
        record->handle = stream.handle;
        cg_stream_count += record->index == cg_stream_count;
    }
    cg_lock_release(&lock);
    return record;
}

cg_stream_record *cg_search_streams(cg_thread *thread, cg_stream stream, bool adds) {
    cg_stream_record *record = find_record(stream);
    if (!record && adds) {
        int saved_errno = errno;
        record = add_record(thread, stream);
        errno = saved_errno;
    }
    if (record)
        thread->last_stream = record;
    return record;
}

void *cg_context_of_stream(uint32_t index) {
    return records[index].context;
}

static void complete_dependencies(cg_stream_record *stream, uint64_t sequence) {
    for (size_t i = 0; i < CG_MAX_DEPENDENCIES; i++) {
        cg_lock_take(&lock);
        bool has_passed =
            i < stream->dependency_count && stream->dependencies[i].sequence <= sequence;
        cg_stream_record *source = has_passed ? stream->dependencies[i].source : NULL;
        uint64_t source_sequence = stream->dependencies[i].source_sequence;
        cg_lock_release(&lock);
        cg_complete_stream(source, source_sequence);
    }
}

/* Work on the legacy stream waits for the blocking streams of its context, and theirs for it. */
static void complete_implicit_dependencies(const cg_stream_record *stream, uint64_t sequence) {
    bool is_legacy = stream->handle == CU_STREAM_LEGACY;
    for (cg_stream_record *end = records + cg_stream_count, *one = records; one < end; one++)
        if ((one->handle == CU_STREAM_LEGACY) != is_legacy && one->waits_with_legacy &&
            one->context == stream->context)
            cg_complete_stream(one, sequence);
}

static void review_pending_state(void) {
    uintptr_t own_mark = (uintptr_t)pthread_self();
    cg_pending_state = own_mark;
    for (cg_stream_record *end = records + cg_stream_count, *one = records; one < end; one++)
        if (cg_is_pending(cg_marks_of(one), one->latest))
            return;
    if (!overflow_record->latest)
        atomic_compare_exchange_strong(&cg_pending_state, &own_mark, 0);
}

static void *update_journal_copy(void *unused) {
    cg_update_journal_copy();
    return unused;
}

void cg_note_overdue_changed(void) {
    if (cg_get_settings()->out)
        cg_run_on_worker_thread(update_journal_copy, NULL, COPY_TIMEOUT);
}

void cg_complete_stream(cg_stream_record *stream, uint64_t sequence) {
    if (!stream || stream == overflow_record)
        return;
    cg_stream_marks *marks = cg_marks_of(stream);
    uint64_t completed = marks->completed;
    if (completed >= sequence)
        return;
    cg_raise_mark(&marks->completed, sequence);
    if (marks->overdue > completed && marks->overdue <= sequence)
        cg_note_overdue_changed();
    if (stream->dependency_count)
        complete_dependencies(stream, sequence);
    uint64_t before_latest = stream->before_latest; /* read first, since it is written last */
    uint64_t latest = stream->latest;
    if (latest <= completed || latest > sequence)
        return;
    if (stream->waits_with_legacy)
        complete_implicit_dependencies(stream, before_latest);
    review_pending_state();
}

void cg_complete_behind_copy(cg_stream_record *stream, uint64_t sequence) {
    cg_complete_stream(stream, sequence);
    if (stream->waits_with_legacy)
        complete_implicit_dependencies(stream, sequence);
}

/* A primary context covers its green contexts, but one of those covers only itself. */
static bool is_covered_by(const cg_stream_record *stream, const void *handle) {
    void *own = stream->context;
    const cg_context *owner = own == handle ? NULL : cg_find_context(own);
    return own == handle || (owner && owner->handle == handle);
}

void cg_complete_context(const void *context, uint64_t sequence) {
    for (cg_stream_record *end = records + cg_stream_count, *one = records; one < end; one++)
        if (cg_marks_of(one)->completed < sequence && is_covered_by(one, context))
            cg_complete_stream(one, sequence);
}

bool cg_has_pending_work(const cg_context *context) {
    for (cg_stream_record *end = records + cg_stream_count, *one = records; one < end; one++)
        if (cg_is_pending(cg_marks_of(one), one->latest) &&
            cg_find_context(one->context) == context)
            return true;
    return false;
}

void cg_hold_stream(cg_stream_record *stream, uint64_t before) {
    uint64_t sequence = cg_next_sequence();
    has_holds = true;
    cg_note_latest(stream, sequence);
    stream->before_latest = before;
    cg_raise_mark(&stream->held, sequence);
    cg_raise_mark(&stream->blocked, sequence);
}

bool cg_is_behind_hold(const cg_stream_record *stream) {
    bool is_legacy = stream->handle == CU_STREAM_LEGACY;
    for (cg_stream_record *end = records + cg_stream_count, *one = records; one < end; one++) {
        bool is_peer = stream->waits_with_legacy && one->waits_with_legacy &&
                       (one->handle == CU_STREAM_LEGACY) != is_legacy &&
                       one->context == stream->context;
        if ((one == stream || is_peer) && cg_is_pending(cg_marks_of(one), one->held))
            return true;
    }
    return false;
}

bool cg_has_pending_holds(void) {
    for (uint32_t i = 0; has_holds && i < cg_stream_count; i++)
        if (cg_is_pending(cg_marks_of(&records[i]), records[i].held))
            return true;
    return false;
}

/* The oldest dependency is overwritten. That only leaves launches pending for longer. */
void cg_add_dependency(cg_stream_record *stream, cg_stream_record *source, uint64_t sequence) {
    cg_lock_take(&lock);
    size_t slot = stream->dependency_count++ % CG_MAX_DEPENDENCIES;
    stream->dependencies[slot].sequence = cg_next_sequence();
    stream->dependencies[slot].source = source;
    stream->dependencies[slot].source_sequence = sequence;
    cg_lock_release(&lock);
}

void cg_detach_stream(cg_stream_record *stream) {
    if (stream)
        stream->handle = DETACHED;
}

void cg_detach_streams_of_context(const void *context) {
    for (cg_stream_record *end = records + cg_stream_count, *one = records; one < end; one++)
        if (is_covered_by(one, context))
            cg_detach_stream(one);
}

void cg_move_streams(const void *green, void *primary) {
    for (cg_stream_record *end = records + cg_stream_count, *one = records; one < end; one++) {
        if (one->context == green) {
            cg_detach_stream(one);
            one->waits_with_legacy = false;
            one->context = primary;
        }
    }
}

void cg_detach_streams_of_thread(uint64_t serial) {
    for (cg_stream_record *end = records + cg_stream_count, *one = records; one < end; one++)
        if (one->owner == serial)
            cg_detach_stream(one);
}

void cg_streams_after_fork(void) {
    cg_lock_reset(&lock);
    memset(records, 0, cg_stream_count * sizeof *records);
    cg_stream_count = 0;
    cg_pending_state = 0;
}
