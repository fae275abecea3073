/* Decodes CPython's three formats of line table. */
#pragma once

#include "core/base/files.h"

/* Returns the line of the instruction at this byte offset, or 0 if it has none. A corrupt table is
 * safe. */
int cg_python_line(int minor, cg_bytes table, int first_line, size_t offset);
