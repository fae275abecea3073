/* Sends reports to the log or to standard error. One write holds a whole report, so those of two
 * processes do not mix. Callers take turns: nothing here is thread-safe. */
#pragma once

#include "core/report/finding.h"

/* Appends to CUDAGUARD_LOG. Uses standard error if there is no log, if it cannot be written, or if
 * `also_to_stderr`. */
void cg_deliver_report(const cg_finding *finding, bool also_to_stderr);

/* The headline and the line, on standard error, for the end of the job's output. */
void cg_print_reminder(const cg_finding *finding);
