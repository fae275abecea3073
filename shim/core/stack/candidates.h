/* The lines that may have made one call, where the stack does not settle it. */
#pragma once

#include "core/report/finding.h"

#define CG_MAX_CANDIDATES 16

/* Best first. */
typedef struct {
    cg_frame lines[CG_MAX_CANDIDATES];
    size_t count;
} cg_candidates;

/* Leaves out a line that is there already, or does not fit. */
void cg_add_candidate(cg_candidates *all, cg_frame line);

/* A copy of the frame with its source text. NULL gives an unknown frame. */
cg_frame cg_as_site(cg_arena *arena, const cg_frame *frame);

/* Makes the best candidate the site. An exact finding becomes likely, and gets them as its
 * suspects; one that was in doubt already has other launches for suspects. */
void cg_name_candidates(cg_finding *finding, const cg_candidates *all);
