#include "findings/json.h"

#include <stdlib.h>

#include "core/report/fields.h"

typedef struct {
    json_t *root;
    bool failed;
} builder;

json_t *cg_json_text(const char *text) {
    json_t *value = json_string(text);
    if (value || !text)
        return value;
    cg_buffer valid = {0};
    cg_buffer_put_valid_utf8(&valid, text);
    value = valid.failed ? NULL : json_string(valid.data);
    cg_buffer_free(&valid);
    return value;
}

static json_t *new_value(cg_datum value) {
    switch (value.type) {
    case CG_TYPE_NULL:
        return json_null();
    case CG_TYPE_BOOLEAN:
        return json_boolean(value.boolean);
    case CG_TYPE_INTEGER:
        return json_integer(value.integer);
    case CG_TYPE_REAL:
        return json_real(value.real);
    case CG_TYPE_STRING:
        return cg_json_text(value.string);
    case CG_TYPE_LIST:
        return json_array();
    case CG_TYPE_OBJECT:
        return json_object();
    }
    return NULL;
}

static void *add_value(void *context, void *parent, const char *key, cg_datum value) {
    builder *to = context;
    json_t *added = to->failed ? NULL : new_value(value);
    if (!added)
        to->failed = true;
    else if (!parent)
        to->root = added;
    else if (key)
        to->failed = json_object_set_new(parent, key, added) != 0;
    else
        to->failed = json_array_append_new(parent, added) != 0;
    return to->failed ? NULL : added;
}

static json_t *finish(const builder *built) {
    if (!built->failed)
        return built->root;
    json_decref(built->root);
    return NULL;
}

json_t *cg_findings_document(cg_finding *const *findings, size_t count) {
    builder document = {0};
    cg_walk_document(&(cg_json_sink){add_value, NULL, &document}, findings, count);
    return finish(&document);
}

json_t *cg_json_frame(const cg_frame *frame) {
    builder object = {0};
    cg_walk_frame(&(cg_json_sink){add_value, NULL, &object}, frame);
    return finish(&object);
}

void cg_put_document(cg_buffer *out, json_t *document) {
    char *text = json_dumps(document, 0);
    json_decref(document);
    if (!text) {
        out->failed = true;
        return;
    }
    cg_buffer_put_serialized_json(out, text);
    cg_buffer_puts(out, "\n");
    free(text);
}
