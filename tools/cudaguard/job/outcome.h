/* What `run` concludes when the job has ended. */
#pragma once

#include "job/job.h"
#include "job/run_context.h"

/* Reads this run's findings and journals, resolves the held errors from the job's status and
 * output, and prints the summary. Returns whether the job had an error. */
bool cg_report_outcome(const cg_run_context *run, const cg_job_result *job);
