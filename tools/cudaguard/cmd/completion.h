/* `cudaguard __complete WORD...`, which the shell's completion script calls. */
#pragma once

#include "options.h"

/* `words` are those after "cudaguard", up to the one being typed. Both lists end with NULL.
 *
 * The first line printed says what the shell should offer from its own knowledge: "nothing",
 * "files", "pids", or "job N" if a job's command line starts at the Nth word. Each
 * further line is a candidate, which the shell must still match against the word being typed. */
void cg_print_completions(const cg_command *const *commands, char **words);
