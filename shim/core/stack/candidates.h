/* The source lines that may have made a call, when the stack does not identify a single line. */
#pragma once

#include "core/report/finding.h"

#define CG_MAX_CANDIDATES 16

/* The most likely line comes first. */
typedef struct {
    cg_frame lines[CG_MAX_CANDIDATES];
    size_t count;
} cg_candidates;

/* Does nothing if the line is already in the list, or if the list is full. */
void cg_add_candidate(cg_candidates *all, cg_frame line);

/* Returns a copy of the frame with its source text. If `frame` is NULL, the result is an unknown
 * frame. */
cg_frame cg_as_site(cg_arena *arena, const cg_frame *frame);

/* Makes the first candidate the finding's site. An exact finding becomes likely, and the candidates
 * become its suspects. Any other finding keeps the launches that it has as suspects. */
void cg_name_candidates(cg_finding *finding, const cg_candidates *all);
