/* cudaguard explain: the root cause in a log, or the catalogue's entry for a cause. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cmd/commands.h"
#include "cmd/output.h"
#include "core/base/files.h"
#include "core/diagnose/causes.h"
#include "core/report/text.h"
#include "log/conclude.h"
#include "log/reader.h"

static struct {
    bool json, list;
} chosen;

static const cg_option options[] = {
    {"list", NULL, "describe every cause", .flag = &chosen.list},
    {"json", NULL, "print JSON", .flag = &chosen.json},
    {0},
};

static void write_text(cg_buffer *out, const cg_cause *cause) {
    cg_text_style style = {.colour = cg_wants_colour(STDOUT_FILENO)};
    cg_buffer_printf(out, "%s%s\n", out->length ? "\n" : "", cause->id);
    cg_write_row(out, "means", cause->meaning, &style);
    cg_write_row(out, "confirm", cause->confirm, &style);
    cg_write_row(out, "fix", cause->fix, &style);
}

static int print_causes(const cg_cause *first, bool and_the_rest) {
    cg_buffer out = {0};
    json_t *causes = json_array();
    for (const cg_cause *cause = first; cause->id && (and_the_rest || cause == first); cause++) {
        if (!chosen.json) {
            write_text(&out, cause);
            continue;
        }
        json_t *entry = json_pack("{s:s, s:s, s:s, s:s}", "cause", cause->id, "meaning",
                                  cause->meaning, "confirm", cause->confirm, "fix", cause->fix);
        out.failed |= json_array_append_new(causes, entry) != 0;
    }
    if (chosen.json)
        cg_put_findings_json(&out, &(cg_findings){0}, json_pack("{s:O}", "causes", causes));
    json_decref(causes);
    return cg_exit_status(false, cg_print_buffer(&out));
}

static int explain_log(const char *name, int descriptor) {
    static cg_hits hits;
    bool is_complete = cg_read_log(name, descriptor, &hits);
    cg_findings findings = {0};
    cg_conclude(&hits, &findings);
    size_t errors = cg_count_errors(&findings);
    cg_buffer out = {0};
    if (chosen.json)
        cg_put_findings_json(&out, &findings, json_object());
    else
        cg_write_findings(&out, &findings, true);
    if (!chosen.json && !errors && is_complete)
        cg_buffer_printf(&out, "%sNo CUDA failure was found in this log.\n",
                         out.length ? "\n" : "");
    bool printed = cg_print_buffer(&out);
    cg_free_findings(&findings);
    cg_arena_free(&hits.arena);
    return cg_exit_status(errors > 0, printed && is_complete);
}

static int explain(char **operands) {
    const char *subject = operands[0];
    struct stat status;
    if (chosen.list && subject) {
        cg_print_error("explain --list takes no log or cause. See cudaguard explain --help.");
        return CG_EXIT_COULD_NOT_WORK;
    }
    if (chosen.list)
        return print_causes(cg_causes, true);
    if (!subject && isatty(STDIN_FILENO)) {
        cg_print_error("explain needs a log or a cause. See cudaguard explain --help.");
        return CG_EXIT_COULD_NOT_WORK;
    }
    if (!subject || cg_equal(subject, "-"))
        return explain_log("standard input", STDIN_FILENO);
    bool exists = stat(subject, &status) == 0;
    if ((!exists || S_ISDIR(status.st_mode)) && cg_find_cause(subject))
        return print_causes(cg_find_cause(subject), false);
    int descriptor = exists && S_ISDIR(status.st_mode) ? -1 : open(subject, O_RDONLY | O_CLOEXEC);
    if (descriptor >= 0)
        return explain_log(subject, descriptor);
    if (exists && S_ISDIR(status.st_mode))
        cg_print_error("%s is a folder. Name one log in it.", subject);
    else if (errno == ENOENT)
        cg_print_error(
            "there is no file and no cause \"%s\". For the causes: cudaguard explain --list",
            subject);
    else
        cg_print_error("%s: %m", subject);
    return CG_EXIT_COULD_NOT_WORK;
}

const cg_command cg_command_explain = {
    .name = "explain",
    .summary = "name the root cause in a log, or describe a cause",
    .usage = "cudaguard explain [--json] [LOG | - | CAUSE | --list]",
    .description =
        "Names the root cause in a log or a saved notebook, which may be compressed, or\n"
        "in a tar or zip file. With - or nothing, reads standard input.\n"
        "\n"
        "Given a cause, such as assert.class-index, says what it means, how to confirm\n"
        "it and how to fix it.",
    .footer = "Exits 1 if the log shows an error, or else 2 if it could not be read.",
    .options = options,
    .operands = CG_ONE_LOG_OR_CAUSE,
    .usage_status = CG_EXIT_COULD_NOT_WORK,
    .run = explain,
};
