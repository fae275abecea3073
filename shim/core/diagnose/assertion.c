#include "core/diagnose/assertion.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/diagnose/signature.h"
#include "core/pytorch/assertions.h"

static void copy_part(char *to, size_t size, const char *start, const char *end) {
    snprintf(to, size, "%.*s", (int)(end - start), start);
}

/* The first ":LINE:" before `limit`. A file name may hold colons too. */
static const char *find_line_number(const char *text, const char *limit) {
    for (const char *at = strchr(text, ':'); at && at < limit; at = strchr(at + 1, ':')) {
        size_t digits = strspn(at + 1, "0123456789");
        if (digits > 0 && digits < 10 && cg_starts_with(at + 1 + digits, ": "))
            return at;
    }
    return NULL;
}

bool cg_parse_assertion(const char *line, cg_assertion *assertion) {
    static const char opening[] = "] Assertion `";
    const char *block = strstr(line, ": block: [");
    const char *expression = block ? strstr(block, opening) : NULL;
    const char *number = expression ? find_line_number(line, block) : NULL;
    if (!number)
        return false;
    expression += strlen(opening);
    const char *end = expression + strlen(expression);
    for (const char *at = expression; (at = strstr(at, "` failed")); at++)
        end = at;

    *assertion = (cg_assertion){.threads = 1};
    char *after_number;
    assertion->line = (int)strtol(number + 1, &after_number, 10);
    /* A long path loses its start, not its file name. */
    size_t room = sizeof assertion->file - 1;
    copy_part(assertion->file, room + 1, (size_t)(number - line) > room ? number - room : line,
              number);
    if (after_number + 2 < block)
        copy_part(assertion->function, sizeof assertion->function, after_number + 2, block);
    copy_part(assertion->expression, sizeof assertion->expression, expression, end);
    return true;
}

bool cg_same_assertion(const cg_assertion *a, const cg_assertion *b) {
    return a->line == b->line && cg_equal(a->file, b->file) &&
           cg_equal(a->expression, b->expression);
}

cg_cause_id cg_assertion_cause(const cg_assertion *assertion, const char *kernel) {
    if (!assertion || assertion->threads == 0) {
        /* A fused kernel is named after all its ops, and any of them may have asserted. */
        cg_cause_id cause =
            cg_is_compiled_kernel(kernel) ? CG_NO_CAUSE : cg_torch_kernel_cause(kernel);
        return cause ? cause : CG_CAUSE_ASSERT_UNKNOWN;
    }
    cg_cause_id cause = cg_torch_assertion_cause(assertion->expression);
    return cause ? cause : CG_CAUSE_ASSERT_OTHER;
}

cg_assertion_fit cg_fit_assertion(const cg_assertion *assertion, const char *kernel) {
    if (!kernel)
        return CG_UNRELATED;
    if (assertion->threads == 0)
        return cg_torch_kernel_cause(kernel) ? CG_PLAUSIBLE : CG_UNRELATED;
    cg_signature_match match = cg_match_signature(assertion->function, kernel);
    /* PyTorch's assertions give a bare name, and it names no device function after a kernel. */
    if (match == CG_SAME_FUNCTION || (match == CG_SAME_NAME && cg_is_torch_kernel(kernel)))
        return CG_NAMED;
    if (match == CG_SAME_NAME)
        return CG_PLAUSIBLE;
    return cg_torch_kernel_cause(kernel) == cg_assertion_cause(assertion, NULL) ? CG_PLAUSIBLE
                                                                                : CG_UNRELATED;
}
