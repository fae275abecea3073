/* Reads a log in any of the forms that `explain` accepts. */
#pragma once

#include "log/scanner.h"

/* Scans the log, or each log in an archive, into `hits`, which must be zeroed. `name` is for
 * messages. Returns false after printing what could not be read; the rest is still in `hits`. */
bool cg_read_log(const char *name, int descriptor, cg_hits *hits);
