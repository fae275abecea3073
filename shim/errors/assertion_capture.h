/* Reads device assertions as the driver prints them. Only the driver library's own imports of the
 * output functions are redirected, and all that it prints still goes where it was going. */
#pragma once

#include "core/diagnose/assertion.h"

/* Cheap once done. Does nothing if the setting is off or no driver is loaded. */
void cg_start_assertion_capture(void);

bool cg_has_seen_assertion(void);

/* Waits briefly for the driver to finish printing, then returns the first assertion since the last
 * call, with the number of threads that failed it. That number is 0 if there was none. */
cg_assertion cg_take_assertion(void);

void cg_assertion_capture_after_fork(void);
