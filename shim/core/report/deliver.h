/* Sends reports to the log or to standard error. One write holds a whole report, so those of two
 * processes do not mix. Not thread-safe. */
#pragma once

#include "core/report/finding.h"

/* A process that cannot store an error prints this tag and its run's id, for `run` to read.
 * Standard error may be all that the two share, as when the process has become another user. */
#define CG_UNSAVED_TAG "unsaved-error-in-run="

/* Appends to CUDAGUARD_LOG. Uses standard error if there is no log, if it cannot be written, or if
 * `also_to_stderr`. */
void cg_deliver_report(const cg_finding *finding, bool also_to_stderr);

/* From now on, uses this descriptor in place of standard error. Any thread may call it. */
void cg_redirect_reports(int descriptor);

/* The headline and the line, on standard error, for the end of the job's output. */
void cg_print_reminder(const cg_finding *finding);
