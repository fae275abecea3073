/* cudaguard explain: the root cause in a log, or the catalogue's entry for a cause. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "core/base/files.h"
#include "core/diagnose/causes.h"
#include "core/report/json.h"
#include "core/report/text.h"
#include "log/conclude.h"
#include "options.h"

static void print_help(void) {
    puts("Usage: cudaguard explain [--json] [LOG | - | CAUSE | --list]\n\n"
         "Names the root cause in a log, which may be gzipped, UTF-16 or a saved notebook. With - "
         "or\n"
         "nothing, reads standard input. Exits 1 if the log shows an error.\n\n"
         "Given a cause, such as assert.class-index, says what it means, how to confirm it and how "
         "to\n"
         "fix it. --list shows them all.");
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

/* Returns NULL, or what went wrong. What was read before that still counts. */
static const char *scan_log(int descriptor, cg_hits *hits) {
    static unsigned char block[CG_LOG_BLOCK_SIZE];
    gzFile log = gzdopen(descriptor, "rb"); /* which passes other files through */
    cg_scanner *scanner = log ? cg_start_scan(hits) : NULL;
    if (!scanner)
        return strerror(ENOMEM);
    gzbuffer(log, sizeof block / 4);
    for (int length; (length = gzread(log, block, sizeof block)) > 0;)
        cg_scan(scanner, (cg_bytes){block, (size_t)length});
    int status;
    gzerror(log, &status);
    const char *problem = status == Z_OK      ? NULL
                          : status == Z_ERRNO ? strerror(errno)
                                              : "its gzip data is cut off or corrupt";
    cg_finish_scan(scanner);
    gzclose(log);
    return problem;
}

static int explain_log(const char *name, int descriptor, bool json) {
    static cg_hits hits;
    const char *problem = scan_log(descriptor, &hits);
    if (problem)
        cg_print_error("%s: %s", name, problem);
    cg_findings findings = {0};
    cg_conclude(&hits, &findings);
    size_t errors = cg_count_errors(&findings);
    cg_buffer out = {0};
    if (json)
        cg_write_json(&out, findings.items, findings.count, NULL);
    else
        cg_write_findings(&out, &findings, true);
    if (!json && !errors && !problem)
        cg_buffer_printf(&out, "%sNo CUDA failure was found in this log.\n",
                         out.length ? "\n" : "");
    bool printed = cg_print_buffer(&out);
    cg_free_findings(&findings);
    cg_arena_free(&hits.arena);
    return errors                ? CG_EXIT_FOUND_ERROR
           : problem || !printed ? CG_EXIT_COULD_NOT_WORK
                                 : CG_EXIT_FOUND_NOTHING;
}

static int explain(const char *subject, bool json) {
    struct stat status;
    if (cg_equal(subject, "--list"))
        return print_causes(cg_causes, true, json);
    if (!subject && isatty(STDIN_FILENO)) {
        cg_print_error("explain needs a log or a cause. See cudaguard explain --help.");
        return CG_EXIT_COULD_NOT_WORK;
    }
    if (!subject || cg_equal(subject, "-"))
        return explain_log("standard input", STDIN_FILENO, json);
    bool exists = stat(subject, &status) == 0;
    if ((!exists || S_ISDIR(status.st_mode)) && cg_find_cause(subject))
        return print_causes(cg_find_cause(subject), false, json);
    int descriptor = exists && S_ISDIR(status.st_mode) ? -1 : open(subject, O_RDONLY | O_CLOEXEC);
    if (descriptor >= 0)
        return explain_log(subject, descriptor, json);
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
            cg_print_error("explain takes one log or cause. See cudaguard explain --help.");
            return CG_EXIT_COULD_NOT_WORK;
        } else {
            subject = argv[i];
        }
    }
    return explain(subject, json);
}
