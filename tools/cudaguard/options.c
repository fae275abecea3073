/* What the subcommands share. */
#include "options.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/base/files.h"
#include "core/diagnose/architectures.h"
#include "core/report/json.h"

bool cg_print_buffer(cg_buffer *buffer) {
    bool whole = !buffer->failed;
    if (!whole)
        cg_print_error("memory ran out");
    else if (buffer->data)
        fwrite(buffer->data, 1, buffer->length, stdout);
    cg_buffer_free(buffer);
    return whole;
}

bool cg_print_with_facts(const cg_findings *findings, const json_t *facts) {
    cg_buffer extra = {0};
    cg_buffer out = {0};
    char *text = json_dumps(facts, JSON_ENSURE_ASCII);
    cg_buffer_printf(&extra, "\"facts\": %s", text ? text : "{}");
    cg_write_json(&out, findings->items, findings->count, extra.data);
    out.failed |= extra.failed || !text;
    free(text);
    cg_buffer_free(&extra);
    return cg_print_buffer(&out);
}

bool cg_take_option(char ***arguments, const char *option, const char **value) {
    const char *word = **arguments;
    if (cg_starts_with(word, option) && word[strlen(option)] == '=')
        *value = word + strlen(option) + 1;
    else if (cg_equal(word, option))
        *value = (*arguments)[1] ? *++*arguments : "";
    else
        return false;
    return true;
}

bool cg_read_gpu_option(const char *value, int *capability, const char **name) {
    *capability = cg_parse_gpu(value);
    *name = cg_parse_capability(value) ? "" : value;
    if (!*capability)
        cg_print_error("--gpu %s: it must be sm_86, 8.6 or a known card's name. To see yours: "
                       "nvidia-smi --query-gpu=compute_cap --format=csv",
                       *value ? value : "needs a value");
    return *capability != 0;
}
