/* What happens around work that is queued on a stream: a launch, a graph's replay, or an
 * asynchronous copy or fill. Only outermost calls come here. */
#pragma once

#include "state/call.h"

void cg_before_launch(cg_call *call);

/* Returns the status for the program: the real one, or the fault that the wait saw. */
int cg_after_launch(cg_call *call, int status);

/* A host function or a value wait has been queued. Nothing behind it is waited for. */
void cg_after_hold(const cg_call *call);
