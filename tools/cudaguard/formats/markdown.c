#include "formats/formats.h"

static void put_inline(cg_buffer *out, const char *text) {
    for (const char *at = text; at && *at; at++) {
        bool starts_link = cg_starts_with(at, ":/") || (*at == '.' && at > text && at[-1] == 'w');
        if (strchr("<>&", *at))
            cg_buffer_puts(out, *at == '<' ? "&lt;" : *at == '>' ? "&gt;" : "&amp;");
        else
            cg_buffer_printf(out, "%s%c", starts_link || strchr("\\`*_[]#|~!$@", *at) ? "\\" : "",
                             *at);
    }
}

/* The fence is longer than any that the text holds. */
static void put_block(cg_buffer *out, const char *text) {
    cg_buffer fence = {0};
    cg_buffer_puts(&fence, "```");
    for (const char *ticks = text; (ticks = strchr(ticks, '`')); ticks += strspn(ticks, "`"))
        while (!fence.failed && fence.length <= strspn(ticks, "`"))
            cg_buffer_puts(&fence, "`");
    if (!fence.failed)
        cg_buffer_printf(out, "%stext\n%s%s\n\n", fence.data, text, fence.data);
    out->failed |= fence.failed;
    cg_buffer_free(&fence);
}

static void write_section(cg_buffer *out, const cg_findings *merged, size_t index,
                          const cg_text_style *style) {
    const cg_finding *finding = merged->items[index];
    cg_buffer title = {0};
    cg_buffer body = {0};
    cg_write_title(&title, finding);
    cg_write_full_finding(&body, merged, index, style);
    cg_buffer_printf(out, "### cudaguard %s: ", cg_severity_names[finding->severity]);
    put_inline(out, title.data);
    cg_buffer_puts(out, "\n\n");
    if (body.data)
        put_block(out, body.data);
    out->failed |= title.failed || body.failed;
    cg_buffer_free(&title);
    cg_buffer_free(&body);
}

void cg_format_markdown(cg_buffer *out, const cg_findings *merged, const cg_text_style *style) {
    size_t more = cg_write_each(out, merged, style, write_section);
    if (more)
        cg_buffer_printf(out, "%zu more finding%s not shown.\n\n", more,
                         more == 1 ? " is" : "s are");
    cg_write_unreadable(out, merged, "cudaguard: ", "\n");
    if (cg_count_errors(merged) == 0 && !merged->unreadable_files)
        cg_buffer_puts(out, "cudaguard found no error.\n");
}
