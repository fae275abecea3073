/* cudaguard report: the findings in a folder, merged. */
#include <stdlib.h>
#include <unistd.h>

#include "core/base/files.h"
#include "core/report/json.h"
#include "findings/folder.h"
#include "findings/hangs.h"
#include "findings/merge.h"
#include "formats/formats.h"
#include "options.h"

static cg_stored stored; /* not freed: for thousands of ranks, that would take much of the time */

static void format_json(cg_buffer *out, const cg_findings *merged, const cg_text_style *style) {
    (void)style;
    cg_buffer extra = {0};
    if (stored.unreadable.count)
        cg_put_unreadable(&extra, &stored.unreadable);
    cg_write_json(out, merged->items, merged->count, extra.data);
    out->failed |= extra.failed;
    cg_buffer_free(&extra);
}

static const struct {
    const char *name;
    cg_format *write;
} formats[] = {{"text", cg_format_text},
               {"json", format_json},
               {"junit", cg_format_junit},
               {"markdown", cg_format_markdown},
               {"github", cg_format_github}};

static void print_help(void) {
    puts("Usage: cudaguard report [--format FORMAT] DIR\n\n"
         "Merges what a job's processes left in DIR (its --out, or CUDAGUARD_OUT), and names the\n"
         "root cause. It changes nothing in DIR.\n\n"
         "  --format FORMAT  text (the default), json, junit, markdown or github\n\n"
         "Exits 1 if there is an error finding, or else 2 if a file could not be read.");
}

static bool read_options(char **argv, const char **folder, cg_format **write) {
    const char *format = "text";
    for (; *argv; argv++) {
        if (cg_equal(*argv, "--json")) {
            format = "json";
        } else if (cg_take_option(&argv, "--format", &format)) {
            continue;
        } else if (**argv == '-' || *folder) {
            cg_print_error("report does not take %s. See cudaguard report --help.", *argv);
            return false;
        } else {
            *folder = *argv;
        }
    }
    for (size_t i = 0; i < CG_COUNT(formats); i++)
        *write = cg_equal(format, formats[i].name) ? formats[i].write : *write;
    if (!*write)
        cg_print_error("--format %s: it must be text, json, junit, markdown or github", format);
    else if (!*folder)
        cg_print_error("report needs the folder that the job had as --out or CUDAGUARD_OUT");
    return *write && *folder;
}

static void read_journal(const cg_journal_copy *journal, void *hangs) {
    bool was_stopped = cg_was_stopped(journal);
    if ((was_stopped || journal->is_live) && !cg_find_hangs(journal, hangs) && was_stopped)
        cg_note_stop(journal, NULL, hangs);
}

static int print_merged(const cg_findings *from_journals, cg_format *write) {
    cg_findings merged = {.unreadable_files = stored.unreadable.count};
    cg_buffer out = {0};
    out.failed = !cg_list_stored(&stored, &merged) ||
                 !cg_append_findings(&merged, from_journals->items, from_journals->count);
    cg_order_findings(&merged);
    cg_fold_findings(&merged);
    bool colour = write == cg_format_text && cg_wants_colour(STDOUT_FILENO);
    write(&out, &merged, &(cg_text_style){colour, cg_workspace()});
    size_t errors = cg_count_errors(&merged);
    free((void *)merged.items);
    if (!cg_print_buffer(&out))
        return CG_EXIT_COULD_NOT_WORK;
    return errors                    ? CG_EXIT_FOUND_ERROR
           : merged.unreadable_files ? CG_EXIT_COULD_NOT_WORK
                                     : CG_EXIT_FOUND_NOTHING;
}

int cg_command_report(int argc, char **argv) {
    if (argc > 1 && cg_is_help(argv[argc - 1])) {
        print_help();
        return 0;
    }
    const char *folder = NULL;
    cg_format *write = NULL;
    if (!read_options(argv + 1, &folder, &write))
        return CG_EXIT_COULD_NOT_WORK;
    static cg_hangs hangs;
    if (!cg_read_stored(folder, NULL, &stored)) {
        cg_print_error("cannot read the folder %s: %m", folder);
        return CG_EXIT_COULD_NOT_WORK;
    }
    cg_visit_all_journals(folder, read_journal, &hangs, &stored.unreadable);
    return print_merged(&hangs.findings, write);
}
