/* `cudaguard run` passes a job's output to a terminal through a pty. These variables tell the shim
 * which terminal lies behind which pty. Each holds "ID:PATH". */
#pragma once

#include "core/base/common.h"

#define CG_RELAYED_TERMINALS 2

/* For standard output and standard error. */
extern const char *const cg_terminal_variables[CG_RELAYED_TERMINALS];

/* Tells a terminal from all others, and from a later one that is given its number. Returns 0 if
 * the descriptor is no device. Safe in a signal handler. */
uint64_t cg_terminal_id(int descriptor);

/* Call once, at start-up. */
void cg_read_terminal_variables(void);

/* The path of the terminal behind this descriptor, or NULL if it is not a pty of `run`. Safe in a
 * signal handler. */
const char *cg_terminal_behind(int descriptor);
