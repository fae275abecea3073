/* What a faulting thread's Python frames show of the model. See model_frames.py. */
#pragma once

#include <pthread.h>

#include "core/probe/values.h"
#include "core/report/finding.h"

typedef struct {
    const char *layer_name, *layer_type, *layer_sizes;
    bool in_transformers, uses_half, has_zero_temperature;
    cg_datum counters; /* an object, outermost first */

    /* Of the checked tensor. */
    bool knows_shape, may_be_flattened;
    int dims;
    int64_t shape[CG_MAX_DIMS];
} cg_model_facts;

/* The thread must still be inside the call that faulted, without the GIL. Waits for at most half a
 * second. The text goes in the arena. */
cg_model_facts cg_look_at_model(cg_arena *arena, pthread_t thread, const cg_values *values);

/* Gives the finding its layer and counters. */
void cg_describe_model(const cg_model_facts *model, cg_finding *finding);
