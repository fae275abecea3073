/* Puts on record the launches that have not been seen to finish. A fault is blamed among them. Each
 * thread has a ring of its own in the journal. What does not fit leaves a mark on its stream, which
 * costs certainty. */
#pragma once

#include "state/callsite_cache.h"

/* Starts the journal, and gives the thread its page. */
void cg_add_thread_page(cg_thread *thread);

/* `site` is NULL if there was no room for it. `before` is the last sequence number that was given
 * out before the launch began. Returns the launch's own. */
uint64_t cg_add_pending_launch(cg_thread *thread, cg_stream_record *stream, cg_cached_site *site,
                               uint64_t before);

/* For a launch that the user's settings leave out. It shares the sequence number of whatever comes
 * next, which saves an atomic write. */
CG_INLINE void cg_skip_launch(cg_stream_record *stream) {
    uint64_t sequence = cg_last_sequence() + 1;
    cg_raise_mark(&cg_marks_of(stream)->skipped, sequence);
    cg_note_latest(stream, sequence);
}

/* The launch was still running when its wait ran out. */
void cg_mark_overdue(cg_stream_record *stream, cg_item site, uint64_t sequence);
