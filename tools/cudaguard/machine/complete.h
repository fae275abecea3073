/* Completes a finding from a job's output with facts about this machine, where the job ran. */
#pragma once

#include "core/report/finding.h"

/* `command` is NULL-terminated. `output` may be NULL. */
void cg_complete_finding(cg_finding *finding, char *const *command, const char *output);
