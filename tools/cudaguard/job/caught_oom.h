/* Whether a Python script caught an out-of-memory error, judged by how the job ended. The shim sees
 * only that an allocation failed, and that the process later did too. */
#pragma once

#include "core/report/finding.h"
#include "job/job.h"

typedef enum { CG_OOM_UNCAUGHT, CG_OOM_CAUGHT, CG_OOM_UNKNOWN } cg_oom_outcome;

/* For a failed allocation of one of the job's processes. CG_OOM_UNCAUGHT if that is not Python.
 * `is_command` says that the process is the one that `run` started. */
cg_oom_outcome cg_judge_oom(const cg_job_result *job, const cg_finding *finding, bool is_command);

/* For when no finding is left, as after a retry: whether the output has PyTorch's message only
 * because the script printed it, and ends with another exception. `output` may be NULL. */
bool cg_oom_was_only_printed(const char *output);
