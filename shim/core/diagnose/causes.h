/* The catalogue: what each cause means, how to confirm it, and how to fix it. */
#pragma once

#include "core/report/finding.h"

typedef struct {
    const char *id, *meaning, *confirm, *fix;
} cg_cause;

/* Sorted by id. Ends with a NULL id. */
extern const cg_cause cg_causes[];

/* Returns NULL if there is no such cause. */
const cg_cause *cg_find_cause(const char *id);

/* Adds the catalogue's fix for the finding's cause. */
void cg_add_usual_fix(cg_finding *finding);
