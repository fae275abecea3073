/* Finds and reads the journals of other processes. */
#pragma once

#include "core/journal/reader.h"
#include "findings/unreadable.h"

typedef struct {
    const char *path; /* borrowed from whoever read it */
    cg_journal_reader view;
    bool is_live;               /* false for a process on another host */
    bool is_summary;            /* only the first CG_JOURNAL_SUMMARY_SIZE bytes */
    bool original_is_truncated; /* so this is an older copy */
} cg_journal_copy;

/* Returns NULL, or else why the file cannot be read. */
const char *cg_read_journal(const char *path, cg_journal_copy *copy);
void cg_free_journal(cg_journal_copy *copy);

typedef void cg_journal_visitor(const cg_journal_copy *journal, void *context);

/* Visits each journal of this run, and of those nested in it, once. */
void cg_visit_journals(const char *folder, const char *run, cg_journal_visitor *visit,
                       void *context);

/* Visits each journal that has a copy in `folder` once, and names each file that it has to skip. */
void cg_visit_all_journals(const char *folder, cg_journal_visitor *visit, void *context,
                           cg_unreadable *unreadable);

/* Keeps the journals of running processes. */
void cg_remove_journals(const char *folder, const char *run);

static inline cg_process_id cg_journal_process(const cg_journal *journal) {
    return (cg_process_id){journal->host, journal->pid, journal->rank, journal->rank >= 0};
}
