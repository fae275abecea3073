#include "job/relayed.h"

#include "core/journal/layout.h"
#include "core/report/deliver.h"

#define MAX_CAUSE_DISTANCE 128 /* from the cause to the headline, with colour codes */
#define MAX_SEARCHES 32        /* each may read the whole output */

static bool follows_cause(const char *output, const char *headline, const char *cause) {
    const char *start = headline;
    while (start > output && start[-1] != '\n' && headline - start < MAX_CAUSE_DISTANCE)
        start--;
    return memmem(start, (size_t)(headline - start), cause, strlen(cause)) != NULL;
}

/* A report's first line has the cause and then the headline. */
const char *cg_find_report(const char *output, const cg_finding *finding) {
    cg_buffer headline = {0};
    cg_buffer_put_printable(&headline, finding->headline);
    const char *at = output && headline.data ? strstr(output, headline.data) : NULL;
    while (at && !follows_cause(output, at, cg_cause_name_of(finding)))
        at = strstr(at + 1, headline.data);
    cg_buffer_free(&headline);
    return at;
}

const char *cg_output_from_first_report(const char *output, const cg_findings *findings) {
    const char *first = NULL;
    const char *searched = NULL;
    for (size_t i = 0, searches = 0; i < findings->count && searches < MAX_SEARCHES; i++) {
        const cg_finding *finding = findings->items[i];
        if (finding->severity != CG_ERROR || cg_equal(finding->headline, searched))
            continue;
        const char *report = cg_find_report(output, finding);
        if (report && (!first || report < first))
            first = report;
        searched = finding->headline;
        searches++;
    }
    return first ? first : output;
}

bool cg_has_unsaved_error(const char *output, const char *run_id) {
    char tag[sizeof CG_UNSAVED_TAG + CG_RUN_ID_SIZE];
    snprintf(tag, sizeof tag, CG_UNSAVED_TAG "%s", run_id);
    return cg_contains(output, tag);
}
