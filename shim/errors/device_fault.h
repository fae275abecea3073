/* Device faults. Each belongs to one context, and is reported once however many calls then fail. */
#pragma once

#include "state/contexts.h"

/* A sticky error came out of this call, or of the shim's poll before or after it. If the call is a
 * launch that was `waited` for, it is already among the pending launches, and this makes sure that
 * the program's runtime has the error too. The calling thread must have no launch in flight. */
void cg_handle_device_fault(const cg_call *call, int code, bool waited);

extern atomic_uint cg_fault_count;

CG_INLINE unsigned cg_count_faults(void) {
    return atomic_load_explicit(&cg_fault_count, memory_order_relaxed);
}

/* The call has succeeded in this context, which may be NULL. So the faults that came before the
 * call have not stopped it, and its next error is a new fault. */
void cg_note_context_works(const cg_call *call, cg_context *context);

void cg_device_faults_after_fork(void);
