/* Blames a device fault among the launches that may still have been running. */
#pragma once

#include "watch/inquiry.h"

/* Ends the inquiry at the guilty launch, or at the best suspect, or else at the calling thread's
 * line. Only launches in `context` are considered, or all if it is NULL. */
cg_finding *cg_blame(cg_inquiry *inquiry, void *context);
