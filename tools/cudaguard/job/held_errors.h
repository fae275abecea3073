/* The shim holds an error as a note while the program may yet handle it. Once the job has ended,
 * its status and its output decide which of those notes become errors. */
#pragma once

#include "findings/file.h"
#include "findings/list.h"
#include "job/job.h"

typedef struct {
    const char *run_id;
    const cg_job_result *job;
    const cg_findings *in_output; /* what the log rules found in the job's output */

    cg_findings promoted; /* the new errors, which nobody has printed; borrowed from the files */
    bool oom_was_caught;
} cg_held_errors;

/* Decides each held error in the file, and saves the file if that changes it. */
void cg_resolve_held_errors(cg_held_errors *held, cg_findings_file *file);
