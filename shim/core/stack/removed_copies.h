/* gcc keeps one of several blocks or functions that compile to the same code. The others leave no
 * trace in the binary, so they are looked for in the source. */
#pragma once

#include "core/stack/candidates.h"
#include "core/stack/dwarf_function.h"
#include "core/stack/source.h"

typedef struct {
    cg_source source; /* without comments */
    const cg_line_row *rows;
    size_t row_count;
} cg_compiled_source;

/* Adds the lines that have no code, and make the same call as the statement that starts at `site`.
 * Where several paths lead to that statement, a call of the same function is enough. */
void cg_add_removed_copies(const cg_compiled_source *file, cg_frame site, bool is_at_join,
                           cg_candidates *lines);
