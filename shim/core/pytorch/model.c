#include "core/pytorch/model.h"

#include <stdlib.h>

#include "core/base/clock.h"
#include "core/base/settings.h"
#include "core/stack/origin.h"
#include "core/stack/python_call.h"

#define LOOK_TIMEOUT (500 * CG_MILLISECOND)
#define MAX_COUNTERS 6

static const char script[] = {
#include "core/pytorch/model_frames.inc"
};

/* "NAME NUMBER". An outer loop keeps a name that an inner one has too. */
static void add_counter(cg_arena *arena, cg_datum *counters, const char *text) {
    size_t count = 0;
    for (const cg_datum *one = counters->first; one; one = one->next)
        count++;
    size_t length = strcspn(text, " ");
    const char *name = cg_arena_copy_part(arena, text, length);
    if (name && count < MAX_COUNTERS && !cg_find_member(counters, name))
        cg_append_datum(arena, counters, name, cg_integer(strtoll(text + length, NULL, 10)));
}

static void read_shape(cg_model_facts *model, const char *text) {
    for (char *end; *text && model->dims < CG_MAX_DIMS; text = end)
        model->shape[model->dims++] = strtoll(text, &end, 10);
    model->knows_shape = !*text;
}

static void read_fact(cg_model_facts *model, const char *key, const char *value) {
    if (cg_equal(key, "layer_name") && *value)
        model->layer_name = value;
    else if (cg_equal(key, "layer_type"))
        model->layer_type = value;
    else if (cg_equal(key, "layer_sizes"))
        model->layer_sizes = value;
    else if (cg_equal(key, "shape"))
        read_shape(model, value);
    model->in_transformers |= cg_equal(key, "in_transformers");
    model->uses_half |= cg_equal(key, "uses_half");
    model->has_zero_temperature |= cg_equal(key, "has_zero_temperature");
    model->may_be_flattened |= cg_equal(key, "may_be_flattened");
}

cg_model_facts cg_look_at_model(cg_arena *arena, pthread_t thread, const cg_values *values) {
    const uint64_t arguments[] = {(uint64_t)thread, (uintptr_t)values->address,
                                  values->state == CG_VALUES_BAD ? values->count : 0};
    cg_bytes answer = cg_call_python(arena, script, "look", arguments, LOOK_TIMEOUT);
    cg_model_facts model = {.counters = CG_EMPTY_OBJECT};
    bool is_users_file = false;
    for (size_t at = 0; at < answer.size;) {
        const char *key = (const char *)answer.data + at;
        at += strlen(key) + 1;
        const char *value = at < answer.size ? (const char *)answer.data + at : "";
        at += strlen(value) + 1;
        if (cg_equal(key, "file"))
            is_users_file = cg_python_origin(value, cg_get_settings()->frameworks) == CG_USER_CODE;
        else if (cg_equal(key, "trainer_counter") || (is_users_file && cg_equal(key, "counter")))
            add_counter(arena, &model.counters, value);
        else
            read_fact(&model, key, value);
    }
    /* The kernel is given a copy, which no frame has. */
    if (!model.knows_shape && values->row_length) {
        model.knows_shape = true;
        model.dims = 2;
        model.shape[0] = (int64_t)(values->count / values->row_length);
        model.shape[1] = (int64_t)values->row_length;
    }
    return model;
}

void cg_describe_model(const cg_model_facts *model, cg_finding *finding) {
    finding->counters = model->counters;
    finding->layer_name = model->layer_name;
    finding->layer_type = model->layer_type;
    if (model->layer_type)
        cg_add_detail(finding, "layer", "%s%s%s%s", model->layer_name ? model->layer_name : "",
                      model->layer_name ? ", " : "", model->layer_type,
                      model->layer_sizes ? model->layer_sizes : "");
}
