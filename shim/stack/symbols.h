/* Turns return addresses into frames. */
#pragma once

#include "report/finding.h"

/* Frames for the addresses, innermost first, with one more for each inlined call. Lines are read
 * only for the modules that `wants_lines` accepts, since that is the slow part. It may be NULL. */
cg_stack cg_symbolize(cg_arena *arena, void *const *addresses, size_t count,
                      bool (*wants_lines)(const char *module));

/* A demangled copy of the name, or a plain copy if it cannot be demangled. NULL gives NULL. */
const char *cg_demangle(cg_arena *arena, const char *name);

/* The file that the address was loaded from, or NULL. */
const char *cg_module_path(cg_arena *arena, const void *address);

/* Loads the C++ library if the process has none. Only for a process that has lost its GPU: a
 * healthy one might later need a newer version than this finds. */
void cg_load_demangler(void);
