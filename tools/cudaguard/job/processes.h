/* What `run` learns about its job's processes from their journals. */
#pragma once

#include "findings/hangs.h"
#include "job/run_context.h"
#include "job/summary.h"

/* Waits a short time for the job's CUDA processes to end. A launcher such as mpirun kills its ranks
 * and exits at once, and a rank that is still exiting would look as if it were running. */
void cg_await_processes(const cg_run_context *run);

/* Sets the summary's counts, and `error_is_missing` if a process had an error that is not among the
 * summary's findings. */
void cg_count_processes(const cg_run_context *run, cg_summary *summary);

/* For a job that failed: adds a finding for each process that hung, crashed or was stopped. */
void cg_find_stopped_processes(const cg_run_context *run, const cg_job_result *job,
                               const cg_summary *summary, cg_hangs *found);
