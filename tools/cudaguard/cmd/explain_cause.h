/* `explain` for a name in place of a file. The functions that print return the exit status. */
#pragma once

#include <stdbool.h>

bool cg_is_explained_name(const char *name);

/* Prints the catalogue's entry for a cause, or for a CUDA error's number or name. Otherwise says
 * that there is no such file or cause, and suggests the nearest name. */
int cg_explain_name(const char *name, bool as_json);

int cg_explain_all_causes(bool as_json);
