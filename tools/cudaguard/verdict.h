/* What `run` concludes when the job has ended. */
#pragma once

#include "job.h"

/* Reads this run's findings from the folder, settles the held errors now that the job's fate and
 * output are known, and prints the summary. Returns whether there is an error finding. */
bool cg_give_verdict(const char *folder, const char *run, const cg_job_result *job);
