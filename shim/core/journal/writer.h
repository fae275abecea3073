/* This process's journal. Where it can have no file, it is ordinary memory. Thread-safe. */
#pragma once

#include "core/journal/reader.h"

/* Never NULL. Until it is started, it is a header alone, and holds no items. */
extern _Atomic(cg_journal *) cg_current_journal;

CG_INLINE cg_journal *cg_own_journal(void) {
    return atomic_load_explicit(&cg_current_journal, memory_order_acquire);
}

CG_INLINE void *cg_own_item(cg_item item) {
    return (char *)cg_own_journal() + item;
}

cg_journal_reader cg_own_reader(void);

/* Call when the process has started CUDA. Does nothing a second time. */
void cg_start_journal(void);

/* Call for each error finding, whether or not it could be stored. Takes no lock. */
static inline void cg_journal_note_error(void) {
    cg_own_journal()->has_error = true;
}

/* Also ends the delay of CUDAGUARD_SYNC_AFTER. */
void cg_set_mode(cg_mode mode);

/* Zeroed room for the caller to write to. These three return 0 when there is no more. */
cg_item cg_add_item(size_t size);
/* The one item with this content. Padding counts. */
cg_item cg_intern(const void *content, size_t size);
cg_item cg_intern_text(const char *text);

/* The last of the room is kept for launches that fault. */
bool cg_journal_is_nearly_full(void);

/* Call when a launch becomes overdue, or an overdue one finishes. While there is one, a whole copy
 * is kept in CUDAGUARD_OUT, which outlives a container and reaches other hosts. Otherwise the start
 * of the header is, which ties the journal to that folder and to no later one of the same name. */
void cg_update_journal_copy(void);

/* Removes the journal, and leaves `cudaguard run` what it needs. Safe in a signal handler, and
 * uses less than 1 KiB of stack. */
void cg_end_journal(int exit_status);

/* Call with 1 before an exec, and with -1 if it returns. Safe in a signal handler, and in a child
 * of vfork. Keeps errno. */
void cg_count_exec(int change);

void cg_journal_after_fork(void);
