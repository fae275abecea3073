/* Makes the finding for a GPU core dump. `journal` is that of the process that wrote the dump, or
 * NULL. Nothing in a finding points into the dump or the journal. */
#pragma once

#include "dumps/dump_file.h"
#include "findings/journals.h"

/* The dump must hold a fault. */
void cg_explain_dump(const cg_dump *dump, const char *path, const cg_journal_copy *journal,
                     cg_finding *finding);

/* For a dump that the driver wrote or began to write, and that cannot be read. */
void cg_explain_unreadable_dump(const char *problem, const char *path,
                                const cg_journal_copy *journal, cg_finding *finding);

/* Adds the place inside the kernel to a finding that the process itself made of the same fault. */
void cg_add_dump_to_finding(const cg_dump *dump, const char *path, cg_finding *finding);

/* Dates the finding by its dump's file. That decides which rank's fault was the first. */
void cg_set_dump_time(const char *path, cg_finding *finding);
