#include "cmd/output.h"

#include <stdio.h>

#include "core/base/files.h"

bool cg_print_buffer(cg_buffer *buffer) {
    bool is_complete = !buffer->failed;
    if (!is_complete)
        cg_print_error("memory ran out");
    else if (buffer->data)
        fwrite(buffer->data, 1, buffer->length, stdout);
    cg_buffer_free(buffer);
    return is_complete;
}

void cg_put_findings_json(cg_buffer *out, const cg_findings *findings, json_t *members) {
    json_t *document = cg_findings_document(findings->items, findings->count);
    out->failed |= json_object_update(document, members) != 0;
    json_decref(members);
    cg_put_document(out, document);
}

bool cg_print_findings_json(const cg_findings *findings, json_t *members) {
    cg_buffer out = {0};
    cg_put_findings_json(&out, findings, members);
    return cg_print_buffer(&out);
}
