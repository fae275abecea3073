/* What happens around a launch or a graph replay. */
#pragma once

#include "watch/call.h"

void cg_before_launch(cg_call *call);

/* Returns the status for the program. */
int cg_after_launch(cg_call *call, int status);
