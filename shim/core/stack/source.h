/* Quotes the user's source. */
#pragma once

#include "core/base/arena.h"

/* The text of a line, cut to 200 bytes, or NULL if the file has no such line. A relative path is
 * taken from the folder that the process started in. Files over 16 MiB are not read. */
const char *cg_source_line(cg_arena *arena, const char *file, int line);

typedef struct {
    char **lines;
    int count;
} cg_source;

/* The whole file, found in the same way. It is empty if the file cannot be read. */
cg_source cg_read_source(cg_arena *arena, const char *file);

/* Counts from 1, and gives "" for a line that is not there. */
static inline const char *cg_line_of(const cg_source *source, int line) {
    return line >= 1 && line <= source->count ? source->lines[line - 1] : "";
}
