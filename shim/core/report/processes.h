/* Which processes a finding is about, in words. */
#pragma once

#include "core/report/finding.h"

/* Appends "rank 2", "ranks 0-3, 7" or "4 processes", and nothing for one process with no rank.
 * A folded finding's processes must be in order of rank. */
void cg_put_processes(cg_buffer *out, const cg_finding *finding);

/* The same in brackets after a space, to follow a headline. */
void cg_put_processes_aside(cg_buffer *out, const cg_finding *finding);
