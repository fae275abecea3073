/* Tells the driver to write a small GPU core dump when a kernel fails, for `run --core`. */
#pragma once

#include "job/run_context.h"

#define CG_ENABLE_DUMPS_VARIABLE "CUDA_ENABLE_COREDUMP_ON_EXCEPTION"

/* Whether an outer `run` has asked for dumps. Only the innermost can match them to journals. */
bool cg_outer_run_wants_dumps(const cg_run_context *run);

/* Sets the driver's variables and the run's `dump_prefix`, and warns of each setting of the user's
 * that it overrides. Returns false, after saying why, if there is no folder for the dumps. */
bool cg_enable_dumps(cg_run_context *run);
