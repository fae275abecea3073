/* Finds and reads the journals of other processes. */
#pragma once

#include "journal/view.h"

typedef struct {
    cg_journal_view view;
    bool is_live; /* known to be: one from another host never is */
} cg_journal_copy;

/* Returns NULL, or else why the file cannot be read. */
const char *cg_read_journal(const char *path, cg_journal_copy *copy);
void cg_free_journal(cg_journal_copy *copy);

/* Visits each of a job's journals once: those in `folder`, and those on this machine that were
 * meant for it. With `run`, visits that run's only. Without, names each file that it has to skip.
 */
void cg_visit_journals(const char *folder, const char *run,
                       void (*visit)(const cg_journal_copy *journal, void *context), void *context);

/* Those of processes that still live are left. */
void cg_remove_journals(const char *folder, const char *run);

static inline cg_process_id cg_journal_process(const cg_journal *journal) {
    return (cg_process_id){journal->host, journal->pid, journal->rank, journal->rank >= 0};
}
