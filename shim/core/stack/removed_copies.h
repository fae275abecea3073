/* If several blocks or functions compile to the same code, gcc keeps only one. The binary has no
 * record of the others, so this file searches the source for them. */
#pragma once

#include "core/stack/candidates.h"
#include "core/stack/dwarf_function.h"
#include "core/stack/source.h"

typedef struct {
    cg_source source; /* without comments */
    const cg_line_row *rows;
    size_t row_count;
} cg_compiled_source;

/* Adds the lines that have no machine code and that make the same call as the statement at `site`.
 * If several paths lead to that statement, the arguments need not match. */
void cg_add_removed_copies(const cg_compiled_source *file, cg_frame site, bool is_at_join,
                           cg_candidates *lines);
