#include "core/report/finding.h"

#include <float.h>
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
    cg_finding *finding = calloc(1, sizeof *finding);
    if (finding)
        finding->evidence = CG_EMPTY_OBJECT;
    return finding;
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

static void add_detail(cg_finding *finding, cg_detail row) {
    if (row.label && row.text && finding->detail_count < CG_COUNT(finding->details))
        finding->details[finding->detail_count++] = row;
}

void cg_add_detail(cg_finding *finding, const char *label, const char *format, ...) {
    const char *text;
    FORMAT_INTO(text);
    add_detail(finding, (cg_detail){label, text, false});
}

void cg_add_provisional_detail(cg_finding *finding, const char *label, const char *format, ...) {
    const char *text;
    FORMAT_INTO(text);
    add_detail(finding, (cg_detail){label, text, true});
}

cg_datum *cg_add_evidence(cg_finding *finding, const char *key, cg_datum value) {
    cg_remove_member(&finding->evidence, key);
    return cg_append_datum(&finding->arena, &finding->evidence, key, value);
}

void cg_add_number(cg_finding *finding, const char *key, int64_t number) {
    cg_add_evidence(finding, key, cg_integer(number));
}

void cg_add_count(cg_finding *finding, const char *key, uint64_t count) {
    cg_add_evidence(finding, key, cg_unsigned(count));
}

void cg_add_string(cg_finding *finding, const char *key, const char *text) {
    if (text && *text)
        cg_add_evidence(finding, key, cg_string(text));
}

void cg_add_strings(cg_finding *finding, const char *key, const char *const *texts, size_t count) {
    cg_datum *list = cg_add_evidence(finding, key, CG_EMPTY_LIST);
    for (size_t i = 0; i < count; i++)
        cg_append_datum(&finding->arena, list, NULL, cg_string(texts[i]));
}

const char *cg_string_evidence(const cg_finding *finding, const char *key) {
    const cg_datum *value = cg_find_member(&finding->evidence, key);
    return value && value->type == CG_TYPE_STRING ? value->string : NULL;
}

bool cg_number_evidence(const cg_finding *finding, const char *key, int64_t *number) {
    const cg_datum *value = cg_find_member(&finding->evidence, key);
    bool is_integer = value && value->type == CG_TYPE_INTEGER;
    *number = is_integer ? value->integer : 0;
    return is_integer;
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

double cg_shortest_decimal(float value) {
    for (int digits = 4; digits <= FLT_DECIMAL_DIG; digits++) {
        char text[32];
        snprintf(text, sizeof text, "%.*g", digits, (double)value);
        if (strtof(text, NULL) == value)
            return strtod(text, NULL);
    }
    return (double)value;
}

cg_short_text cg_real_text(double value) {
    cg_short_text local;
    for (int digits = 4; digits <= 17; digits++) {
        snprintf(local.text, sizeof local.text, "%.*g", digits, value);
        if (strtod(local.text, NULL) == value)
            break;
    }
    /* The job's locale chooses the decimal separator, which may take several bytes. */
    int whole = (int)strspn(local.text, "-+e0123456789");
    const char *fraction = strpbrk(local.text + whole, "0123456789");
    if (!fraction)
        return local;
    cg_short_text plain;
    snprintf(plain.text, sizeof plain.text, "%.*s.%s", whole, local.text, fraction);
    return plain;
}
