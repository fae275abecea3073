/* Runs the functions of a call's row in roles.def, and passes its status on to the error layer. */
#pragma once

#include "state/call.h"

/* Stands for any call that is in progress on the fast path. */
extern cg_call cg_fast_call;

CG_INLINE cg_role cg_row_of(cg_role role, bool is_async) {
    return role == CG_ROLE_COPY && is_async ? CG_ROLE_LAUNCH : role;
}

/* These surround the real call, and keep errno. The second returns the status for the program: the
 * real one, or the fault of the kernel that the call launched. */
void cg_call_enter(cg_call *call);
int cg_call_leave(cg_call *call, int status);
