#include "core/pytorch/assertions.h"

#include "core/diagnose/assertion.h"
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
     LIST("sampleMultinomial", "renormRowsL1")},
    {CG_CAUSE_ASSERT_INDEX_RANGE,
     LIST("index out of bounds", "srcIndex < srcSelectDimSize", "dstIndex < dstAddDimSize",
          "dstIndex < dstCopyDimSize", "idx_dim < index_size", "indexValue >= 0 &&",
          "ind < ind_dim_size", "index < sizes[i]", "index out of range",
          "Invalid input index in EmbeddingBag", "< numRows", "id >= 0", "id < N"),
     LIST("indexSelectSmallIndex", "indexSelectLargeIndex", "vectorized_gather_kernel",
          "_scatter_gather_elementwise_kernel", "gpu_index_kernel", "indexFuncSmallIndex",
          "indexFuncLargeIndex", "indexAddSmallIndex", "indexAddLargeIndex",
          "vectorized_scatter_kernel")},
};

/* A wrapped log loses spaces. */
static bool contains_ignoring_spaces(const char *text, const char *part) {
    char normalized_text[sizeof (cg_assertion){0}.expression];
    char normalized_part[64];
    cg_normalize_text(text, normalized_text, sizeof normalized_text);
    cg_normalize_text(part, normalized_part, sizeof normalized_part);
    return cg_contains(normalized_text, normalized_part);
}

cg_cause_id cg_torch_assertion_cause(const char *expression) {
    for (size_t i = 0; i < CG_COUNT(rules); i++)
        if (cg_any(contains_ignoring_spaces, expression, rules[i].expressions))
            return rules[i].cause;
    return CG_NO_CAUSE;
}

cg_cause_id cg_torch_kernel_cause(const char *kernel) {
    for (size_t i = 0; i < CG_COUNT(rules); i++)
        if (cg_any(cg_contains, kernel, rules[i].kernels))
            return rules[i].cause;
    return CG_NO_CAUSE;
}

cg_cause_id cg_cause_by_stack(const char *kernel, const cg_backtrace *backtrace) {
    if (!cg_contains(kernel, "_assert_async_cuda_kernel"))
        return CG_NO_CAUSE;
    cg_arena scratch = {0};
    cg_stack native = cg_symbolize(&scratch, backtrace->calls, backtrace->call_count, NULL);
    cg_cause_id cause = CG_NO_CAUSE;
    for (size_t i = 0; i < native.count && !cause; i++) {
        cg_name name = cg_qualified_name(native.frames[i].function);
        cause = !cg_starts_with(name.text, "at::")      ? CG_NO_CAUSE
                : cg_contains(name.text, "index_put")   ? CG_CAUSE_ASSERT_INDEX_RANGE
                : cg_contains(name.text, "multinomial") ? CG_CAUSE_ASSERT_PROBABILITY_INVALID
                                                        : CG_NO_CAUSE;
    }
    cg_arena_free(&scratch);
    return cause;
}

bool cg_is_torch_kernel(const char *kernel) {
    return cg_starts_with(cg_qualified_name(kernel).text, "at::") || cg_torch_kernel_cause(kernel);
}

bool cg_is_compiled_kernel(const char *kernel) {
    return cg_starts_with(kernel, "triton_");
}
