#include "findings/list.h"

#include <stdlib.h>
#include <unistd.h>

#include "core/report/text.h"

bool cg_append_findings(cg_findings *findings, cg_finding *const *more, size_t count) {
    cg_finding **grown = (cg_finding **)realloc((void *)findings->items,
                                                (findings->count + count + 1) * sizeof *grown);
    findings->items = grown ? grown : findings->items;
    for (size_t i = 0; grown && i < count; i++)
        findings->items[findings->count++] = more[i];
    return grown != NULL;
}

cg_finding *cg_add_finding(cg_findings *findings) {
    cg_finding *finding = cg_finding_new();
    if (!finding || cg_append_findings(findings, &finding, 1))
        return finding;
    cg_finding_free(finding);
    return NULL;
}

size_t cg_count_errors(const cg_findings *findings) {
    size_t errors = 0;
    for (size_t i = 0; i < findings->count; i++)
        errors += findings->items[i]->severity == CG_ERROR;
    return errors;
}

void cg_write_findings(cg_buffer *out, const cg_findings *findings, bool and_notes) {
    cg_text_style style = {.colour = cg_wants_colour(STDOUT_FILENO)};
    for (cg_severity severity = CG_ERROR; severity <= (and_notes ? CG_NOTE : CG_ERROR);
         severity++) {
        for (size_t i = 0; i < findings->count; i++) {
            const cg_finding *finding = findings->items[i];
            if (finding->severity != severity)
                continue;
            cg_buffer_puts(out, out->length ? "\n" : "");
            (severity == CG_ERROR ? cg_write_report : cg_write_brief)(out, finding, &style);
            for (size_t j = 0; severity == CG_NOTE && j < finding->detail_count; j++)
                cg_write_row(out, finding->details[j].label, finding->details[j].text, &style);
        }
    }
}

void cg_free_findings(cg_findings *findings) {
    for (size_t i = 0; i < findings->count; i++)
        cg_finding_free(findings->items[i]);
    free((void *)findings->items);
    *findings = (cg_findings){0};
}
