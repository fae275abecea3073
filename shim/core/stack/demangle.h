/* Demangles C++ names with the C++ library that the process has loaded. */
#pragma once

#include "core/base/arena.h"

/* A demangled copy of the name, or a plain copy if it cannot be demangled. NULL gives NULL. */
const char *cg_demangle(cg_arena *arena, const char *name);

/* Loads the C++ library if the process has none. Only for a process that has lost its GPU: a
 * healthy one might later need a newer version than this finds. */
void cg_load_demangler(void);
