#include "core/report/processes.h"
#include "formats/formats.h"

void cg_write_title(cg_buffer *out, const cg_finding *finding) {
    cg_buffer_put_printable(out, finding->headline);
    cg_put_processes_aside(out, finding);
}

void cg_write_effects(cg_buffer *out, const cg_findings *merged, const cg_text_style *style) {
    size_t count = 0;
    for (size_t i = 0; i < merged->count; i++) {
        const cg_finding *effect = merged->items[i];
        if (!effect->is_effect || count++ >= CG_MAX_SHOWN)
            continue;
        cg_buffer row = {0};
        cg_put_processes(&row, effect);
        cg_buffer_printf(&row, "%s: %s", row.length ? "" : "another process", effect->headline);
        if (cg_frame_is_known(&effect->site)) {
            cg_buffer_puts(&row, ", at ");
            cg_write_place(&row, &effect->site, &(cg_text_style){false, style->folder});
        }
        cg_write_row(out, "effect", row.data, style);
        cg_buffer_free(&row);
    }
    if (count > CG_MAX_SHOWN)
        cg_buffer_printf(out, "          and %zu more\n", count - CG_MAX_SHOWN);
}

void cg_write_full_finding(cg_buffer *out, const cg_findings *merged, size_t index,
                           const cg_text_style *style) {
    const cg_finding *finding = merged->items[index];
    if (finding->severity == CG_ERROR) {
        cg_write_report(out, finding, style);
    } else {
        cg_write_brief(out, finding, style);
        if (finding->cause == CG_CAUSE_JOB_STOPPED && finding->notes.count)
            cg_write_row(out, "note", finding->notes.lines[finding->notes.count - 1], style);
    }
    if (index == 0)
        cg_write_effects(out, merged, style);
}

size_t cg_write_each(cg_buffer *out, const cg_findings *merged, const cg_text_style *style,
                     void (*write)(cg_buffer *, const cg_findings *, size_t,
                                   const cg_text_style *)) {
    size_t count = 0;
    for (size_t i = 0; i < merged->count; i++)
        if ((i == 0 || !merged->items[i]->is_effect) && count++ < CG_MAX_SHOWN)
            write(out, merged, i, style);
    return count > CG_MAX_SHOWN ? count - CG_MAX_SHOWN : 0;
}

void cg_write_unreadable(cg_buffer *out, const cg_findings *merged, const char *before,
                         const char *after) {
    if (merged->unreadable_files)
        cg_buffer_printf(out, "%s%zu file%s could not be read, so errors may be missing.%s", before,
                         merged->unreadable_files, cg_plural(merged->unreadable_files), after);
}

static void write_paragraph(cg_buffer *out, const cg_findings *merged, size_t index,
                            const cg_text_style *style) {
    cg_buffer_puts(out, index ? "\n" : "");
    cg_write_full_finding(out, merged, index, style);
}

void cg_format_text(cg_buffer *out, const cg_findings *merged, const cg_text_style *style) {
    size_t more = cg_write_each(out, merged, style, write_paragraph);
    if (more)
        cg_buffer_printf(out, "\ncudaguard: %zu more finding%s. --format json has them all.\n",
                         more, cg_plural(more));
    cg_write_unreadable(out, merged, merged->count ? "\ncudaguard: " : "cudaguard: ", "\n");
    if (cg_count_errors(merged) == 0 && !merged->unreadable_files)
        cg_buffer_printf(out, "%scudaguard: no error was found.\n", merged->count ? "\n" : "");
}
