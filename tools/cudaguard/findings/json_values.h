/* Reads members of parsed JSON. One that is absent, or of another type, gives NULL or 0. Strings
 * belong to the document. */
#pragma once

#include <jansson.h>

#include "core/report/finding.h"

static inline const char *cg_text_at(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

static inline long long cg_number_at(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

static inline cg_frame cg_read_frame(const json_t *frame) {
    return (cg_frame){.function = cg_text_at(frame, "function"),
                      .file = cg_text_at(frame, "file"),
                      .module = cg_text_at(frame, "module"),
                      .source = cg_text_at(frame, "source"),
                      .offset = (uint64_t)cg_number_at(frame, "offset"),
                      .line = (int)cg_number_at(frame, "line"),
                      .folded = json_is_true(json_object_get(frame, "folded"))};
}
