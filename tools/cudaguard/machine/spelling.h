/* Compares a name that someone typed with the one that they may have meant. */
#pragma once

#include <stddef.h>

/* How many characters must be added, removed or replaced, in any case. SIZE_MAX for a name that is
 * too long to be a misspelling. */
size_t cg_edit_distance(const char *name, size_t length, const char *wanted);
