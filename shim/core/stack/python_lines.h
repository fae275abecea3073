/* Decodes CPython's three formats of line table. */
#pragma once

#include "core/base/files.h"

/* The line of the instruction at this byte offset, or 0 if it has none. Any table is safe. */
int cg_python_line(int minor, cg_bytes table, int first_line, size_t offset);
