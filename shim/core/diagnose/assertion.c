#include "core/diagnose/assertion.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/diagnose/signature.h"
#include "core/report/names.h"

typedef struct {
    cg_cause_id cause;
    const char *const *expressions; /* parts of the assertion's text */
    const char *const *kernels;     /* parts of the names of kernels that assert nothing else */
} assertion_rule;

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

static const assertion_rule rules[] = {
    {CG_CAUSE_ASSERT_CLASS_INDEX,
     LIST("< n_classes", "target index is out of bounds", "< num_classes", "cur_target >= 0",
          "target_k >= 0"),
     LIST("nll_loss", "ClassNLLCriterion", "MultiMarginLoss")},
    {CG_CAUSE_ASSERT_PROBABILITY_RANGE,
     LIST("input_val >= zero", "target_val >= zero", "input >= 0. && input <= 1.",
          "input >= zero && input <= one", "(x_mt >= zero)", "(x >= static_cast<T>(0))"),
     LIST("binary_cross_entropy", "bce_functor")},
    {CG_CAUSE_ASSERT_PROBABILITY_INVALID,
     LIST("probability tensor contains", "invalid multinomial distribution", "cumdist[size - 1] >",
          "sum > accZero", "val >= zero", "ge(val, zero)", "!(val < zero)"),
     LIST("sampleMultinomial")},
    {CG_CAUSE_ASSERT_INDEX_RANGE,
     LIST("index out of bounds", "srcIndex < srcSelectDimSize", "dstIndex < dstAddDimSize",
          "dstIndex < dstCopyDimSize", "idx_dim < index_size", "indexValue >= 0 &&",
          "ind < ind_dim_size", "index < sizes[i]", "index out of range", "id >= 0", "id < N"),
     LIST("indexSelectSmallIndex", "indexSelectLargeIndex", "vectorized_gather_kernel",
          "_scatter_gather_elementwise_kernel", "gpu_index_kernel", "indexFuncSmallIndex",
          "indexFuncLargeIndex")},
};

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

/* A wrapped log loses spaces. */
static bool contains_however_spaced(const char *text, const char *part) {
    char squeezed_text[sizeof (cg_assertion){0}.expression];
    char squeezed_part[64];
    cg_normalize_text(text, squeezed_text, sizeof squeezed_text);
    cg_normalize_text(part, squeezed_part, sizeof squeezed_part);
    return cg_contains(squeezed_text, squeezed_part);
}

static cg_cause_id cause_by_kernel(const char *kernel) {
    for (size_t i = 0; i < CG_COUNT(rules); i++)
        if (cg_any(cg_contains, kernel, rules[i].kernels))
            return rules[i].cause;
    return CG_NO_CAUSE;
}

cg_cause_id cg_assertion_cause(const cg_assertion *assertion, const char *kernel) {
    if (!assertion || assertion->threads == 0) {
        /* A fused kernel is named after all its ops, and any of them may have asserted. */
        cg_cause_id cause =
            cg_starts_with(kernel, "triton_") ? CG_NO_CAUSE : cause_by_kernel(kernel);
        return cause ? cause : CG_CAUSE_ASSERT_UNKNOWN;
    }
    for (size_t i = 0; i < CG_COUNT(rules); i++)
        if (cg_any(contains_however_spaced, assertion->expression, rules[i].expressions))
            return rules[i].cause;
    return CG_CAUSE_ASSERT_OTHER;
}

cg_assertion_fit cg_fit_assertion(const cg_assertion *assertion, const char *kernel) {
    if (!kernel)
        return CG_UNRELATED;
    if (assertion->threads == 0)
        return cause_by_kernel(kernel) ? CG_PLAUSIBLE : CG_UNRELATED;
    cg_signature_match match = cg_match_signature(assertion->function, kernel);
    /* PyTorch's assertions give a bare name, and it names no device function after a kernel. */
    bool is_pytorch =
        cg_starts_with(cg_qualified_name(kernel).text, "at::") || cause_by_kernel(kernel);
    if (match == CG_SAME_FUNCTION || (match == CG_SAME_NAME && is_pytorch))
        return CG_NAMED;
    if (match == CG_SAME_NAME)
        return CG_PLAUSIBLE;
    return cause_by_kernel(kernel) == cg_assertion_cause(assertion, NULL) ? CG_PLAUSIBLE
                                                                          : CG_UNRELATED;
}
