#include <stdlib.h>

#include "core/base/files.h"
#include "core/base/settings.h"
#include "formats/formats.h"

static void put_escaped(cg_buffer *out, const char *text, const char *special) {
    for (; text && *text; text++)
        cg_buffer_printf(out, strchr(special, *text) ? "%%%02X" : "%c", *text);
}

static void put_property(cg_buffer *out, const char *value) {
    cg_buffer printable = {0};
    cg_buffer_put_printable(&printable, value);
    put_escaped(out, printable.data, "%:,");
    cg_buffer_free(&printable);
}

/* NULL if it lies outside. */
static const char *path_in(const char *folder, const char *path) {
    if (path && path[0] != '/')
        return path[0] == '<' ? NULL : path + (cg_starts_with(path, "./") ? 2 : 0);
    size_t length = folder ? strlen(folder) : 0;
    return folder && cg_starts_with(path, folder) && path[length] == '/' ? path + length + 1 : NULL;
}

static void put_location(cg_buffer *out, const cg_finding *finding, const char *folder) {
    /* GitHub can mark only the repository's lines. */
    bool caller_is_better =
        !path_in(folder, finding->site.file) && path_in(folder, finding->python_site.file);
    const cg_frame *site = caller_is_better ? &finding->python_site : &finding->site;
    const char *relative = path_in(folder, site->file);
    if (!relative && !cg_starts_with(site->file, "/"))
        return;
    cg_buffer_puts(out, "file=");
    put_property(out, relative ? relative : site->file);
    cg_buffer_printf(out, site->line > 0 ? ",line=%d," : ",", site->line);
}

static void write_annotation(cg_buffer *out, const cg_findings *merged, size_t index,
                             const cg_text_style *style) {
    const cg_finding *finding = merged->items[index];
    cg_buffer_puts(out, finding->severity == CG_ERROR ? "::error " : "::notice ");
    put_location(out, finding, style->folder);
    cg_buffer_puts(out, "title=cudaguard ");
    put_property(out, cg_cause_name_of(finding));
    cg_buffer_puts(out, "::");

    /* An annotation is a few lines, so it leaves out the stacks. */
    cg_buffer text = {0};
    cg_write_title(&text, finding);
    cg_buffer_puts(&text, finding->certainty == CG_LIKELY    ? " (likely this line, not certain)\n"
                          : finding->certainty == CG_NOTICED ? " (the cause is earlier)\n"
                                                             : "\n");
    if (finding->device_site.file) {
        cg_buffer place = {0};
        cg_write_place(&place, &finding->device_site, style);
        cg_write_row(&text, "device", place.data, style);
        cg_buffer_free(&place);
    }
    if (finding->test)
        cg_write_row(&text, "test", finding->test, style);
    for (size_t i = 0; i < finding->detail_count; i++)
        cg_write_row(&text, finding->details[i].label, finding->details[i].text, style);
    cg_write_suspects(&text, finding, style);
    for (size_t i = 0; i < finding->fixes.count; i++)
        cg_write_row(&text, i ? "" : "help", finding->fixes.lines[i], style);
    if (index == 0)
        cg_write_effects(&text, merged, style);
    if (text.length)
        text.data[--text.length] = '\0';
    put_escaped(out, text.data, "%\n");
    cg_buffer_puts(out, "\n");
    cg_buffer_free(&text);
}

void cg_format_github(cg_buffer *out, const cg_findings *merged, const cg_text_style *style) {
    size_t more = cg_write_each(out, merged, style, write_annotation);
    if (more)
        cg_buffer_printf(out, "cudaguard: %zu more finding%s not shown.\n", more,
                         more == 1 ? " is" : "s are");
    cg_write_unreadable(out, merged, "::error title=cudaguard::", "\n");
}

const char *cg_workspace(void) {
    static const char *real;
    const char *workspace = getenv("GITHUB_WORKSPACE");
    if (!real && workspace && *workspace)
        real = realpath(workspace, NULL);
    return real ? real : cg_get_settings()->start_folder;
}

void cg_annotate_github(const cg_findings *merged) {
    if (!cg_equal(getenv("GITHUB_ACTIONS"), "true") || merged->count == 0)
        return;
    cg_text_style style = {false, cg_workspace()};
    cg_buffer text = {0};
    cg_format_github(&text, merged, &style);
    /* The runner reads both streams, and standard output may be the job's data. */
    if (!text.failed)
        cg_write_stderr(&text);
    cg_buffer_free(&text);

    const char *summary = getenv("GITHUB_STEP_SUMMARY");
    cg_buffer_puts(&text, "\n"); /* the job may have left a line unfinished */
    cg_format_markdown(&text, merged, &style);
    if (summary && *summary && !text.failed && !cg_append_file(summary, text.data, text.length))
        cg_print_error("cannot write GITHUB_STEP_SUMMARY=%s: %m", summary);
    cg_buffer_free(&text);
}
