/* cudaguard explain: the catalogue of causes. */
#include <stdio.h>
#include <unistd.h>

#include "base/files.h"
#include "commands.h"
#include "diagnose/causes.h"
#include "report/json.h"
#include "report/text.h"

static void print_help(void) {
    puts("Usage: cudaguard explain [--json] CAUSE\n"
         "       cudaguard explain [--json] --list\n\n"
         "Says what a cause means, how to confirm it and how to fix it. CAUSE is the id in a\n"
         "report's brackets, such as assert.class-index. --list shows them all.");
}

static void write_text(cg_buffer *out, const cg_cause *cause) {
    cg_text_style style = {.colour = cg_wants_colour(STDOUT_FILENO)};
    cg_buffer_printf(out, "%s%s\n", out->length ? "\n" : "", cause->id);
    cg_write_row(out, "means", cause->meaning, &style);
    cg_write_row(out, "confirm", cause->confirm, &style);
    cg_write_row(out, "fix", cause->fix, &style);
}

static void write_json(cg_buffer *out, const cg_cause *cause) {
    const char *members[][2] = {{"cause", cause->id},
                                {"meaning", cause->meaning},
                                {"confirm", cause->confirm},
                                {"fix", cause->fix}};
    cg_buffer_puts(out, out->length ? ",\n{" : "\"causes\": [\n{");
    for (size_t i = 0; i < CG_COUNT(members); i++) {
        cg_buffer_printf(out, "%s\"%s\": ", i ? ", " : "", members[i][0]);
        cg_buffer_put_json(out, members[i][1]);
    }
    cg_buffer_puts(out, "}");
}

static int print_causes(const cg_cause *first, bool and_the_rest, bool json) {
    cg_buffer causes = {0};
    cg_buffer document = {0};
    for (const cg_cause *cause = first; cause->id && (and_the_rest || cause == first); cause++)
        (json ? write_json : write_text)(&causes, cause);
    if (json) {
        cg_buffer_puts(&causes, "]");
        cg_write_json(&document, NULL, 0, causes.data);
    }
    bool printed = cg_print_buffer(json ? &document : &causes) && !causes.failed;
    cg_buffer_free(&causes);
    return printed ? CG_EXIT_FOUND_NOTHING : CG_EXIT_COULD_NOT_WORK;
}

int cg_command_explain(int argc, char **argv) {
    bool json = false;
    const char *subject = NULL;
    for (int i = 1; i < argc; i++) {
        if (cg_is_help(argv[i])) {
            print_help();
            return 0;
        }
        if (cg_equal(argv[i], "--json")) {
            json = true;
        } else if (subject) {
            cg_complain("explain takes one cause. See cudaguard explain --help.");
            return CG_EXIT_COULD_NOT_WORK;
        } else {
            subject = argv[i];
        }
    }
    if (cg_equal(subject, "--list"))
        return print_causes(cg_causes, true, json);
    if (cg_find_cause(subject))
        return print_causes(cg_find_cause(subject), false, json);
    if (!subject || cg_equal(subject, "-") || access(subject, F_OK) == 0)
        cg_complain("explain needs a cause, such as assert.class-index. It does not read logs.");
    else
        cg_complain("there is no cause \"%s\". See cudaguard explain --list.", subject);
    return CG_EXIT_COULD_NOT_WORK;
}
