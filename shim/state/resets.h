/* The end of a context: its pending work, streams, memory and pinning end with it. Inner calls come
 * here too, since only the driver's says for sure which GPU is meant. */
#pragma once

#include "state/call.h"

void cg_before_reset(cg_call *call);
void cg_after_reset(cg_call *call);
