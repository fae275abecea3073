/* What a nested `run` leaves for the `run` around it. These do nothing in any other. */
#pragma once

#include "findings/file.h"
#include "findings/journals.h"
#include "job/run_context.h"

/* Copies the file into the outer folder, unless it is there already. */
void cg_pass_on_findings(const cg_run_context *run, const cg_findings_file *file);

/* For a process that has ended, and whose journal is about to be removed. Leaves its count of
 * launches. How it ended is left out, because that is in the findings now. */
void cg_pass_on_launch_count(const cg_run_context *run, const cg_journal_copy *journal,
                             bool error_is_missing);
