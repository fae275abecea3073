/* `explain` for a log. */
#pragma once

#include <stdbool.h>

/* Prints the log's findings, and returns the exit status. */
int cg_explain_log(const char *name, int descriptor, bool as_json);
