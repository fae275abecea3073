/* Makes a finding of a failure. This reads files and needs much stack, so it is for the reporter
 * thread alone. */
#pragma once

#include "core/base/clock.h"
#include "errors/collect_facts.h"

/* How long a thread of the program waits for a report. */
#define CG_REPORT_TIMEOUT (30 * CG_SECOND)

/* Adds the facts that the failed call's thread had no time for. */
void cg_complete_facts(cg_failure *failure);

/* Diagnoses the facts, and takes the finding from the failure. It is located at the backtrace,
 * which may be NULL. */
cg_finding *cg_make_finding(cg_failure *failure, const cg_backtrace *backtrace,
                            cg_certainty certainty);

/* Says, with little stack, that an error is lost because the reporter thread could not start. */
void cg_print_report_is_lost(void);
