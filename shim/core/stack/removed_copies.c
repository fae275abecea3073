#include "core/stack/removed_copies.h"

#include <ctype.h>

#include "core/stack/call_text.h"

typedef struct {
    int first, last;
} line_span;

static bool has_code(const cg_compiled_source *file, line_span span) {
    for (size_t i = 0; i < file->row_count; i++)
        if (file->rows[i].line >= span.first && file->rows[i].line <= span.last)
            return true;
    return false;
}

static bool is_outside_body(const char *line) {
    return *line == '{' || *line == '}' || *line == '_' || isalpha((unsigned char)*line);
}

/* Estimates the function body as the indented lines around this one. A whole class may count as one
 * body, which is safe. */
static line_span body_around(const cg_source *source, int line) {
    line_span body = {line, line};
    if (is_outside_body(cg_line_of(source, line)))
        return body;
    while (body.first > 1 && !is_outside_body(cg_line_of(source, body.first - 1)))
        body.first--;
    while (body.last < source->count && !is_outside_body(cg_line_of(source, body.last + 1)))
        body.last++;
    return body;
}

static bool is_copy_of_another(const cg_compiled_source *file, line_span body,
                               const cg_call_text *call) {
    for (int line = body.first; line <= body.last; line++) {
        cg_call_text other = cg_call_on_line(&file->source, line);
        if (cg_is_same_call(call, &other) && has_code(file, (line_span){line, line}))
            return true;
    }
    return false;
}

/* The search stops at an #if, because a line without code beyond it was probably never compiled. */
static void search(const cg_compiled_source *file, cg_frame site, bool is_at_join, int step,
                   cg_candidates *lines) {
    const cg_source *source = &file->source;
    cg_call_text own = cg_call_on_line(source, site.line);
    line_span body = body_around(source, site.line);
    for (cg_frame copy = site; (copy.line += step) >= 1 && copy.line <= source->count &&
                               !cg_is_conditional_directive(cg_line_of(source, copy.line));) {
        cg_call_text call = cg_call_on_line(source, copy.line);
        if (!cg_has_same_callee(&own, &call))
            continue;
        bool is_in_body = copy.line >= body.first && copy.line <= body.last;
        copy.function = is_in_body ? site.function : NULL;
        if (has_code(file, is_in_body ? (line_span){copy.line, copy.line}
                                      : body_around(source, copy.line)))
            continue;
        if (cg_is_same_call(&own, &call) ||
            (is_in_body && is_at_join && !is_copy_of_another(file, body, &call)))
            cg_add_candidate(lines, copy);
    }
}

void cg_add_removed_copies(const cg_compiled_source *file, cg_frame site, bool is_at_join,
                           cg_candidates *lines) {
    search(file, site, is_at_join, -1, lines);
    search(file, site, is_at_join, 1, lines);
}
