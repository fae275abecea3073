/* Finds and reads the journals of other processes. */
#pragma once

#include "journal/view.h"

typedef struct {
    const char *path; /* borrowed from whoever read it */
    cg_journal_view view;
    bool is_live; /* known to be: one from another host never is */
    bool is_tally;
} cg_journal_copy;

/* Returns NULL, or else why the file cannot be read. */
const char *cg_read_journal(const char *path, cg_journal_copy *copy);
void cg_free_journal(cg_journal_copy *copy);

/* Visits each journal that has a copy in `folder` once, and names each file that it has to skip.
 * With `run`, visits that run's only. */
void cg_visit_journals(const char *folder, const char *run,
                       void (*visit)(const cg_journal_copy *journal, void *context), void *context);

/* Those of processes that still live are left. */
void cg_remove_journals(const char *folder, const char *run);

static inline cg_process_id cg_journal_process(const cg_journal *journal) {
    return (cg_process_id){journal->host, journal->pid, journal->rank, journal->rank >= 0};
}
