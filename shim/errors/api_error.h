/* Calls that fail without a device fault. Refused work is reported at once. Errors that programs
 * provoke and handle are held as notes. Only outermost calls come here. */
#pragma once

#include "state/call.h"

void cg_handle_api_error(const cg_call *call, int code);

/* Success may show that a held error was handled. */
void cg_handle_success(const cg_call *call);

void cg_api_errors_after_fork(void);
