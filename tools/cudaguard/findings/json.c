#include "findings/json.h"

#include <stdlib.h>

#include "core/report/json.h"

static json_t *parse(cg_buffer *text) {
    json_t *value = text->failed ? NULL : json_loads(text->data, JSON_DECODE_ANY, NULL);
    cg_buffer_free(text);
    return value;
}

json_t *cg_findings_document(cg_finding *const *findings, size_t count) {
    cg_buffer text = {0};
    cg_write_json(&text, findings, count, NULL);
    return parse(&text);
}

json_t *cg_json_text(const char *text) {
    cg_buffer quoted = {0};
    cg_buffer_put_json(&quoted, text);
    return parse(&quoted);
}

void cg_put_document(cg_buffer *out, json_t *document) {
    char *text = json_dumps(document, 0);
    cg_buffer_printf(out, "%s\n", text ? text : "");
    out->failed |= !text;
    free(text);
    json_decref(document);
}
