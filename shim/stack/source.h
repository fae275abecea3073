/* Quotes the user's source. */
#pragma once

#include "base/arena.h"

/* The text of a line, cut to 200 bytes, or NULL if the file has no such line. A relative path is
 * taken from the folder that the process started in. Files over 16 MiB are not read. */
const char *cg_source_line(cg_arena *arena, const char *file, int line);
