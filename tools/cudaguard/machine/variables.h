/* Build variables that were meant to be set. */
#pragma once

#include "core/report/finding.h"

/* Looks in the environment for a misspelling of the variable, and in `text` (a job's command and
 * output, or NULL) for an assignment that did not reach it. Notes what it finds, by name only, and
 * returns whether it found anything. */
bool cg_note_lost_variable(const char *variable, const char *text, cg_finding *finding);
