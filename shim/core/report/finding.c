#include "core/report/finding.h"

#include <inttypes.h>
#include <stdlib.h>

const char *const cg_severity_names[2] = {"error", "note"};
const char *const cg_certainty_names[4] = {NULL, "exact", "likely", "noticed"};
const char *const cg_if_job_fails_names[3] = {NULL, "mention", "error"};

/* Formats the variable arguments that follow `format` into the finding's arena. */
#define FORMAT_INTO(text)                                              \
    do {                                                               \
        va_list arguments;                                             \
        va_start(arguments, format);                                   \
        (text) = cg_arena_vprintf(&finding->arena, format, arguments); \
        va_end(arguments);                                             \
    } while (0)

cg_finding *cg_finding_new(void) {
    return calloc(1, sizeof(cg_finding));
}

void cg_finding_free(cg_finding *finding) {
    if (finding)
        cg_arena_free(&finding->arena);
    free(finding);
}

void cg_set_headline(cg_finding *finding, const char *format, ...) {
    FORMAT_INTO(finding->headline);
}

static void add_line(cg_lines *lines, const char *text) {
    if (text && lines->count < CG_MAX_LINES)
        lines->lines[lines->count++] = text;
}

void cg_add_fix(cg_finding *finding, const char *format, ...) {
    const char *text;
    FORMAT_INTO(text);
    add_line(&finding->fixes, text);
}

void cg_add_note(cg_finding *finding, const char *format, ...) {
    const char *text;
    FORMAT_INTO(text);
    add_line(&finding->notes, text);
}

void cg_add_detail(cg_finding *finding, const char *label, const char *format, ...) {
    const char *text;
    FORMAT_INTO(text);
    if (label && text && finding->detail_count < CG_COUNT(finding->details))
        finding->details[finding->detail_count++] = (cg_detail){label, text};
}

void cg_add_json(cg_finding *finding, const char *key, const char *json) {
    const char *copy = cg_arena_copy(&finding->arena, json);
    if (key && copy && finding->evidence_count < CG_COUNT(finding->evidence))
        finding->evidence[finding->evidence_count++] = (cg_evidence){key, copy};
}

void cg_add_number(cg_finding *finding, const char *key, int64_t number) {
    char json[24];
    snprintf(json, sizeof json, "%" PRId64, number);
    cg_add_json(finding, key, json);
}

void cg_add_count(cg_finding *finding, const char *key, uint64_t count) {
    /* Many JSON readers refuse an integer past 63 bits, but take it as a real. */
    char json[24];
    snprintf(json, sizeof json, "%" PRIu64 "%s", count, count > INT64_MAX ? ".0" : "");
    cg_add_json(finding, key, json);
}

void cg_add_json_buffer(cg_finding *finding, const char *key, cg_buffer *json) {
    if (!json->failed)
        cg_add_json(finding, key, json->data);
    cg_buffer_free(json);
}

void cg_add_string(cg_finding *finding, const char *key, const char *text) {
    if (!text || !*text)
        return;
    cg_buffer json = {0};
    cg_buffer_put_json(&json, text);
    cg_add_json_buffer(finding, key, &json);
}

void cg_add_strings(cg_finding *finding, const char *key, const char *const *texts, size_t count) {
    cg_buffer json = {0};
    cg_buffer_puts(&json, "[");
    for (size_t i = 0; i < count; i++) {
        cg_buffer_puts(&json, i ? ", " : "");
        cg_buffer_put_json(&json, texts[i]);
    }
    cg_buffer_puts(&json, "]");
    cg_add_json_buffer(finding, key, &json);
}

bool cg_add_later_test(cg_finding *finding, const char *test) {
    size_t count = finding->later_test_count;
    if (count == CG_MAX_LATER_TESTS || cg_equal(test, finding->test) ||
        (count && cg_equal(test, finding->later_tests[count - 1])))
        return false;
    if (!finding->later_tests)
        finding->later_tests =
            (const char **)cg_arena_alloc(&finding->arena, CG_MAX_LATER_TESTS * sizeof test);
    const char *copy = finding->later_tests ? cg_arena_copy(&finding->arena, test) : NULL;
    if (copy)
        finding->later_tests[finding->later_test_count++] = copy;
    return copy != NULL;
}

cg_short_text cg_size(uint64_t bytes) {
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    cg_short_text size;
    if (bytes < 1024) {
        snprintf(size.text, sizeof size.text, "%u byte%s", (unsigned)bytes, cg_plural(bytes));
        return size;
    }
    size_t unit = 0;
    double scaled = (double)bytes / 1024;
    for (; scaled >= 1024; unit++)
        scaled /= 1024;
    /* Whole numbers only: %f would follow the job's locale. */
    unsigned hundredths = (unsigned)(scaled * 100 + 0.5);
    snprintf(size.text, sizeof size.text, "%u.%02u %s", hundredths / 100, hundredths % 100,
             units[unit]);
    return size;
}

const char *cg_evidence_of(const cg_finding *finding, const char *key) {
    for (size_t i = 0; i < finding->evidence_count; i++)
        if (cg_equal(finding->evidence[i].key, key))
            return finding->evidence[i].json;
    return NULL;
}

const char *cg_string_evidence(cg_finding *finding, const char *key) {
    const char *json = cg_evidence_of(finding, key);
    if (!cg_starts_with(json, "\"") || strchr(json, '\\'))
        return NULL;
    return cg_arena_copy_part(&finding->arena, json + 1, strlen(json) - 2);
}
