/* Makes a finding of an inquiry. This reads files and needs much stack, so it is for the reporter
 * thread alone. */
#pragma once

#include "core/base/clock.h"
#include "errors/collect_facts.h"

/* How long a thread of the program waits for a report. */
#define CG_REPORT_PATIENCE (30 * CG_SECOND)

/* Adds the facts that the failed call's thread had no time for. */
void cg_complete_facts(cg_inquiry *inquiry);

/* Diagnoses the facts, and takes the finding from the inquiry. It is located at the trace, which
 * may be NULL. */
cg_finding *cg_end_inquiry(cg_inquiry *inquiry, const cg_trace *trace, cg_certainty certainty);

/* Says, with little stack, that an error is lost because the reporter thread could not start. */
void cg_say_report_is_lost(void);
