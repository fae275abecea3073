/* Ranks the hits that may become findings. */
#pragma once

#include "log/hits.h"

typedef struct {
    const cg_hit *hit;
    int code;
    cg_cause_id cause;
    cg_weight weight;
    bool is_recovered; /* an error that the job went on from */
    bool is_effect;    /* another candidate explains it */
    bool is_taken;     /* into a finding, or dropped */
} cg_candidate;

typedef struct {
    cg_candidate items[CG_MAX_HITS];
    size_t count;
} cg_candidates;

/* The candidates of one finding. The first decides it. */
typedef struct {
    const cg_candidate *items[CG_MAX_HITS];
    size_t count;
} cg_group;

/* Puts the likeliest root cause first, and errors that the job recovered from after the others. */
void cg_rank_candidates(const cg_hits *hits, cg_candidates *all);

/* Takes this candidate, and the later ones that show the same failure. */
void cg_take_group(cg_candidates *all, cg_candidate *first, cg_group *group);

static inline bool cg_is_failure(const cg_candidate *one) {
    return cg_is_error_weight(one->weight) && !one->is_recovered;
}
