/* `explain` for a GPU core dump. */
#pragma once

#include <stdbool.h>

/* Whether this is a regular file that starts as a dump does. Consumes nothing. */
bool cg_is_dump_file(int descriptor);

/* Prints the dump's finding, and returns the exit status. */
int cg_explain_dump_file(const char *name, int descriptor, bool as_json);
