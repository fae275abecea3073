/* Blames a device fault among the launches that may still have been running. */
#pragma once

#include "watch/inquiry.h"

/* Ends the inquiry at the guilty launch, or at the best suspect, or else at the calling thread's
 * line. `context` is the calling thread's. Unless the fault is known to be in it, the launches of
 * all contexts are suspects. */
cg_finding *cg_blame(cg_inquiry *inquiry, void *context, bool is_in_context);
