/* An optimiser may merge the calls of several statements into one instruction. The debug
 * information then names only one of those statements, and this file finds the others. */
#pragma once

#include "core/stack/candidates.h"

/* Adds the lines that may have made the call, starting with the site's own line. `site` is a native
 * frame with a file. Its own line is left out if it is 0, which clang gives to a merged call. */
void cg_add_merged_lines(cg_arena *arena, const cg_frame *site, cg_candidates *lines);
