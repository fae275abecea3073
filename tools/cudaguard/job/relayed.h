/* Finds what the shim printed in the job's output. A process cannot know whether its report got
 * there: mpirun passes on what a process writes to its pipe, and subprocess.run may not. So these
 * look for the values of fields, and do not depend on wording. `output` may be NULL. */
#pragma once

#include "findings/list.h"

/* Returns where the finding's report starts, or NULL if the output does not have it. */
const char *cg_find_report(const char *output, const cg_finding *finding);

/* The output from the first report of one of these errors on, or all of it if there is none. */
const char *cg_output_from_first_report(const char *output, const cg_findings *findings);

/* Whether a process of this run, or of one nested in it, printed CG_UNSAVED_TAG. An empty `run_id`
 * stands for any run. */
bool cg_has_unsaved_error(const char *output, const char *run_id);
