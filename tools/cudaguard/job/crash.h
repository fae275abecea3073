/* Tells a crash from other deaths. The shim has no signal handler, so only the parent of a process
 * knows which signal ended it. These return the signal's name, or NULL if no crash is known. */
#pragma once

#include "job/job.h"

/* The command itself crashed. */
const char *cg_job_crash(const cg_job_result *job);

/* For a process of the job that ended without an exit. `is_only_one` says that no other did. */
const char *cg_process_crash(const cg_job_result *job, int pid, bool is_only_one);
