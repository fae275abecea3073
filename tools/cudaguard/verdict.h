/* What `run` concludes when the job has ended. */
#pragma once

#include "job.h"

/* Reads this run's findings and journals, settles the held errors now that the job's fate and
 * output are known, and prints the summary. Returns whether there is an error finding. `folder` is
 * NULL if the job had none. */
bool cg_give_verdict(const char *folder, const char *run, const cg_job_result *job);
