/* Which point of which stream each event stands for. Where that is in any doubt, waiting for the
 * event completes nothing. Thread-safe. Only outermost calls come here. */
#pragma once

#include "state/call.h"

void cg_before_event_record(cg_call *call);
void cg_after_event_record(cg_call *call);

/* These are for the host's waits, and for a stream's. */
void cg_before_event_wait(cg_call *call);
void cg_after_event_wait(cg_call *call);

void cg_forget_event(const void *event);

void cg_events_after_fork(void);
