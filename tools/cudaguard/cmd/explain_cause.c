#include "cmd/explain_cause.h"

#include <unistd.h>

#include "cmd/commands.h"
#include "cmd/output.h"
#include "core/base/files.h"
#include "core/diagnose/causes.h"
#include "core/report/text.h"

static void write_text(cg_buffer *out, const cg_cause *cause) {
    cg_text_style style = {.colour = cg_wants_colour(STDOUT_FILENO)};
    cg_buffer_printf(out, "%s%s\n", out->length ? "\n" : "", cause->id);
    cg_write_row(out, "means", cause->meaning, &style);
    cg_write_row(out, "confirm", cause->confirm, &style);
    cg_write_row(out, "fix", cause->fix, &style);
}

static int print_causes(const cg_cause *first, bool and_the_rest, bool as_json) {
    cg_buffer out = {0};
    json_t *causes = json_array();
    for (const cg_cause *cause = first; cause->id && (and_the_rest || cause == first); cause++) {
        if (!as_json) {
            write_text(&out, cause);
            continue;
        }
        json_t *entry = json_pack("{s:s, s:s, s:s, s:s}", "cause", cause->id, "meaning",
                                  cause->meaning, "confirm", cause->confirm, "fix", cause->fix);
        out.failed |= json_array_append_new(causes, entry) != 0;
    }
    if (as_json)
        cg_put_findings_json(&out, &(cg_findings){0}, json_pack("{s:O}", "causes", causes));
    json_decref(causes);
    return cg_exit_status(false, cg_print_buffer(&out));
}

bool cg_is_explained_name(const char *name) {
    return cg_find_cause(name) != NULL;
}

int cg_explain_name(const char *name, bool as_json) {
    if (cg_find_cause(name))
        return print_causes(cg_find_cause(name), false, as_json);
    cg_print_error("there is no file and no cause \"%s\". For the causes: cudaguard explain --list",
                   name);
    return CG_EXIT_COULD_NOT_WORK;
}

int cg_explain_all_causes(bool as_json) {
    return print_causes(cg_causes, true, as_json);
}
