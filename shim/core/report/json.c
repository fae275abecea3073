#include "core/report/json.h"

#include <inttypes.h>

#define FINDING_DEPTH 2 /* inside the document and its list */

typedef struct {
    cg_buffer *out;
    const char *extra;
    size_t depth;
    bool needs_comma;
} writer;

static void write_real(cg_buffer *out, double value) {
    cg_short_text number = cg_real_text(value);
    cg_buffer_puts(out, number.text);
    if (!strpbrk(number.text, ".e")) /* or it would be read as an integer */
        cg_buffer_puts(out, ".0");
}

static void *write_value(void *context, void *parent, const char *key, cg_datum value) {
    writer *to = context;
    cg_buffer_puts(to->out, to->needs_comma ? ", " : "");
    cg_buffer_puts(to->out, to->depth == FINDING_DEPTH ? "\n" : "");
    if (key) {
        cg_buffer_put_json(to->out, key);
        cg_buffer_puts(to->out, ": ");
    }
    switch (value.type) {
    case CG_TYPE_NULL:
        cg_buffer_puts(to->out, "null");
        break;
    case CG_TYPE_BOOLEAN:
        cg_buffer_puts(to->out, value.boolean ? "true" : "false");
        break;
    case CG_TYPE_INTEGER:
        cg_buffer_printf(to->out, "%" PRId64, value.integer);
        break;
    case CG_TYPE_REAL:
        write_real(to->out, value.real);
        break;
    case CG_TYPE_STRING:
        cg_buffer_put_json(to->out, value.string);
        break;
    case CG_TYPE_LIST:
    case CG_TYPE_OBJECT:
        cg_buffer_puts(to->out, value.type == CG_TYPE_LIST ? "[" : "{");
        to->depth++;
        break;
    }
    to->needs_comma = !cg_is_container(&value);
    return parent;
}

static void write_end(void *context, cg_datum_type type) {
    writer *to = context;
    to->depth--;
    if (to->depth == 0 && to->extra)
        cg_buffer_printf(to->out, ",\n%s", to->extra);
    cg_buffer_puts(to->out, type == CG_TYPE_LIST ? "]" : "}");
    to->needs_comma = true;
}

void cg_write_json(cg_buffer *out, cg_finding *const *findings, size_t count, const char *extra) {
    cg_walk_document(&(cg_json_sink){write_value, write_end, &(writer){out, extra}}, findings,
                     count);
    cg_buffer_puts(out, "\n");
}
