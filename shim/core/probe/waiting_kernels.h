/* Kernels that wait for something else, known by their names, mangled or not. Those that these miss
 * are caught by their time-outs. */
#pragma once

#include <stdbool.h>

/* It waits for other GPUs or ranks. */
bool cg_is_communication_kernel(const char *name);

bool cg_waits_for_host(const char *name);
