/* What happens around work that is queued on a stream: a kernel launch, a graph launch, or an
 * asynchronous copy or fill. */
#pragma once

#include "state/call.h"

/* Decides whether to wait for the work, and copies the values that a known kernel checks. For the
 * driver call inside a runtime's launch, it only learns the kernel's name. */
void cg_before_launch(cg_call *call);

/* Waits for the work, or records it as pending. A fault that the wait sees becomes the status. */
void cg_after_launch(cg_call *call);

/* A host function or a value wait has been queued. Nothing behind it is waited for. */
void cg_after_hold(cg_call *call);
