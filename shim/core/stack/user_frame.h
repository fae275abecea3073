/* Gives a finding its stacks, and picks the user's line from them. */
#pragma once

#include "core/stack/backtrace.h"

/* Fills in the stacks and the sites, and notes what limits them. The finding's kernel
 * and certainty should be set first: where the line is in doubt, an exact finding becomes likely
 * and gets suspects. Any thread may call this. `backtrace` may be NULL. */
void cg_locate(cg_finding *finding, const cg_backtrace *backtrace, bool with_native_lines);

/* The user's line alone, in the arena. `kernel` is demangled, and may be NULL. */
cg_frame cg_site_of(cg_arena *arena, const cg_backtrace *backtrace, const char *kernel,
                    bool with_native_lines);

/* The same without reading any binary: the user's Python line, or else a module and an offset. */
cg_frame cg_rough_site_of(cg_arena *arena, const cg_backtrace *backtrace);
