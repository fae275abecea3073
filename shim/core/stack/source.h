/* Reads the user's source files, and the notebook cells that cg_add_cell was given. */
#pragma once

#include "core/base/arena.h"

/* Returns the text of a line, cut to 200 bytes, or NULL if the file has no such line. A relative
 * path starts at the folder that the process started in. Files over 16 MiB are not read. */
const char *cg_source_line(cg_arena *arena, const char *file, int line);

typedef struct {
    char **lines;
    int count;
} cg_source;

/* Reads a whole file, with the same rules for its path and size. The result is empty if the file
 * cannot be read. */
cg_source cg_read_source(cg_arena *arena, const char *file);

/* Lines count from 1. Returns "" for a line that does not exist. */
static inline const char *cg_line_of(const cg_source *source, int line) {
    return line >= 1 && line <= source->count ? source->lines[line - 1] : "";
}
