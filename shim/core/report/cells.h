/* The cells of a notebook. IPython gives each a file name, though there is no such file, so the
 * Python package passes on its number and its source. Thread-safe. */
#pragma once

#include "core/report/names.h"

/* Copies its arguments. A later cell hides an earlier one with the same path. `number` is the
 * execution count, or 0 if that is not known. */
void cg_add_cell(const char *path, int number, const char *source);

/* Returns NULL if the cell was never added. The text is never freed. */
const char *cg_cell_source(const char *path);

/* "Cell In[2], line 3", as in IPython's tracebacks, or else "notebook cell, line 3". */
cg_name cg_cell_place(const char *path, int line);
