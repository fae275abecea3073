/* Recognises kernels that wait for something else, by their mangled or demangled names. If such a
 * kernel is not recognised, the shim's wait for it times out. */
#pragma once

#include <stdbool.h>

/* Whether the kernel waits for other GPUs or ranks. */
bool cg_is_communication_kernel(const char *name);

bool cg_waits_for_host(const char *name);
