/* The mode and the label, which a program may change while it runs. */
#pragma once

#include "base/settings.h"
#include "stack/trace.h"

cg_mode cg_current_mode(void);
void cg_set_mode(cg_mode mode);

/* Counts a launch against CUDAGUARD_SYNC_AFTER. Returns whether the delay still lasts. */
bool cg_launch_is_early(void);

void cg_set_label(const char *label);

/* A trace of the calling thread, with the current label. May be NULL. */
cg_trace *cg_trace_here(void);

void cg_control_after_fork(void);
