/* What `run` concludes when the job has ended. */
#pragma once

#include "job/job.h"
#include "job/run_context.h"

/* Reads this run's findings and journals, settles the held errors now that the job's fate and
 * output are known, and prints the summary. Returns whether the job had an error. */
bool cg_report_outcome(const cg_run_context *run, const cg_job_result *job);
