/* The headline and the advice for a label or an index that is known to be out of range. */
#pragma once

#include "core/diagnose/facts.h"

void cg_explain_labels(const cg_facts *facts, cg_finding *finding);
void cg_explain_indices(const cg_facts *facts, cg_finding *finding);

static inline bool cg_is_embedding(const cg_facts *facts) {
    return cg_equal(facts->python_function, "embedding") ||
           cg_equal(facts->python_function, "embedding_bag");
}
