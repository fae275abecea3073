/* An optimiser may give several statements one call instruction, and the debug information then
 * names only one of them. This finds the others. */
#pragma once

#include "core/stack/candidates.h"

/* Adds the lines that may have made the call, with the site's own first. `site` is a native frame
 * with a file. Its own line is left out if it is 0, as clang gives it for a merged call. */
void cg_add_merged_lines(cg_arena *arena, const cg_frame *site, cg_candidates *lines);
