/* Device faults: who is to blame, reported once however many calls then fail. */
#pragma once

#include "watch/call.h"

/* A sticky error came out of this call, or of the shim's poll before or after it. If the call is a
 * launch that was `waited` for, it is already among the open launches, and this makes sure that the
 * program's runtime has the error too. The calling thread must have no launch in flight. */
void cg_fault_surfaced(const cg_call *call, int code, bool waited);

/* After a context was destroyed, a new one can fault afresh. */
void cg_forget_faults(void);

void cg_faults_after_fork(void);
