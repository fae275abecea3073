/* Under `cudaguard run`, the job writes to a pty, and `run` copies that output to the real
 * terminal. Two environment variables tell the shim which terminal belongs to which pty. Each holds
 * "ID:PATH". */
#pragma once

#include "core/base/common.h"

#define CG_RELAYED_TERMINALS 2

/* The variables' names, for standard output and for standard error. */
extern const char *const cg_terminal_variables[CG_RELAYED_TERMINALS];

/* Returns an id that differs from that of every other terminal, even a later one with the same
 * number. Returns 0 if the descriptor is not a character device. It is safe in a signal handler. */
uint64_t cg_terminal_id(int descriptor);

/* Call once, at start-up. */
void cg_read_terminal_variables(void);

/* Returns the path of the real terminal if the descriptor is one of `run`'s ptys, and otherwise
 * NULL. It is safe in a signal handler. */
const char *cg_terminal_behind(int descriptor);
