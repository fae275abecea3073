#include "core/pytorch/bad_values.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "core/diagnose/causes.h"
#include "core/pytorch/assertions.h"

/* Rounds to the fewest digits that identify the value in its own type, so that the float 0.1 is not
 * shown as 0.10000000149, nor 1.0000001 as 1. */
static double rounded(const cg_values *values, cg_value value) {
    for (int digits = 4; digits <= FLT_DECIMAL_DIG && !values->is_double; digits++) {
        char text[32];
        snprintf(text, sizeof text, "%.*g", digits, (double)value);
        if (strtof(text, NULL) == value)
            return strtod(text, NULL);
    }
    return (double)value;
}

static cg_short_text text_of(const cg_values *values, cg_value value) {
    cg_short_text text = {"NaN"};
    if (values->kind != CG_PROBABILITIES)
        snprintf(text.text, sizeof text.text, "%" PRId64, (int64_t)value);
    else if (isinf(value))
        snprintf(text.text, sizeof text.text, "%sinf", value < 0 ? "-" : "");
    else if (!isnan(value))
        text = cg_real_text(rounded(values, value));
    return text;
}

static void add_value(cg_finding *finding, const char *key, const cg_values *values,
                      cg_value value) {
    if (!isfinite(value))
        cg_add_string(finding, key, text_of(values, value).text); /* JSON has no such numbers */
    else if (strpbrk(text_of(values, value).text, ".e"))
        cg_add_evidence(finding, key, cg_real(rounded(values, value)));
    else
        cg_add_number(finding, key, (int64_t)value);
}

static void describe(const cg_values *values, cg_finding *finding) {
    static const char *const labels[] = {
        [CG_LABELS] = "labels", [CG_INDICES] = "indices", [CG_PROBABILITIES] = "values"};
    char range[96] = "";
    cg_add_string(finding, "tensor", values->name);
    add_value(finding, "value", values, values->value);
    cg_add_count(finding, "position", values->position);
    cg_add_number(finding, "limit", values->limit);
    cg_add_count(finding, "count", values->count);
    cg_add_count(finding, "bad_count", values->bad_count);
    if (values->smallest <= values->largest) {
        add_value(finding, "smallest", values, values->smallest);
        add_value(finding, "largest", values, values->largest);
        snprintf(range, sizeof range, "; smallest %s, largest %s",
                 text_of(values, values->smallest).text, text_of(values, values->largest).text);
    }
    cg_add_detail(finding, labels[values->kind],
                  "%s[%" PRIu64 "] = %s; %" PRIu64 " of %" PRIu64 " out of range%s", values->name,
                  values->position, text_of(values, values->value).text, values->bad_count,
                  values->count, range);
}

static void explain_labels(const cg_values *labels, cg_finding *finding) {
    int64_t value = (int64_t)labels->value;
    int64_t largest = (int64_t)labels->largest;
    int64_t classes = labels->limit;
    cg_add_number(finding, "ignore_index", labels->ignored);
    cg_set_headline(finding, "label %" PRId64 " is out of range for %" PRId64 " class%s", value,
                    classes, classes == 1 ? "" : "es");
    cg_add_fix(finding, "Labels must lie in 0..%" PRId64 ", or equal ignore_index (%" PRId64 ").",
               classes - 1, labels->ignored);
    if (labels->all_bad_equal && (value == -1 || value == -100 || (value == 255 && classes < 255)))
        cg_add_fix(finding,
                   "If %" PRId64 " marks what should not count, pass ignore_index=%" PRId64
                   " to the loss.",
                   value, value);
    else if (classes == 1)
        cg_add_fix(
            finding,
            "The model has one output. For two classes, give it two, or use BCEWithLogitsLoss.");
    else if (labels->smallest >= 1 && largest == classes)
        cg_add_fix(finding,
                   "Yours run from %" PRId64 " to %" PRId64 ": if they count from 1, subtract 1.",
                   (int64_t)labels->smallest, largest);
    else if (largest >= classes && largest < INT32_MAX)
        cg_add_fix(finding,
                   "If label %" PRId64 " is a real class, the model's last layer needs %" PRId64
                   " outputs.",
                   largest, largest + 1);
    if (labels->all_bad_equal && value == 255 && classes <= 2)
        cg_add_fix(finding,
                   "If the labels are a black and white image, divide them by 255 instead.");
}

static void explain_indices(const cg_facts *facts, cg_finding *finding) {
    const cg_values *indices = &facts->values;
    int64_t value = (int64_t)indices->value;
    int64_t largest = (int64_t)indices->largest;
    int64_t size = indices->limit;
    bool is_embedding = cg_equal(facts->python_function, "embedding");
    if (is_embedding)
        cg_set_headline(finding,
                        "index %" PRId64 " is out of range for an embedding of %" PRId64 " rows",
                        value, size);
    else
        cg_set_headline(finding,
                        "index %" PRId64 " is out of range for a dimension of size %" PRId64, value,
                        size);
    cg_add_fix(finding, "Indices must lie in %" PRId64 "..%" PRId64 ".",
               indices->may_be_negative ? -size : 0, size - 1);
    if (is_embedding && largest >= size && largest < INT32_MAX)
        cg_add_fix(
            finding,
            "If these are tokens, the vocabulary is larger than the embedding: it needs at least "
            "%" PRId64
            " rows (in Transformers, model.resize_token_embeddings(len(tokenizer))). If they are "
            "positions, the sequence is too long for the model.",
            largest + 1);
    if (indices->smallest < 0 && !indices->may_be_negative)
        cg_add_fix(finding,
                   "This op does not count from the end. If %" PRId64
                   " marks padding, replace it first.",
                   (int64_t)indices->smallest);
}

static void explain_probabilities(const cg_values *values, cg_finding *finding) {
    cg_set_headline(finding, "binary cross entropy got %s %s, which is outside 0 to 1",
                    values->name, text_of(values, values->value).text);
    if (isnan(values->value))
        cg_add_fix(finding,
                   "A NaN arose earlier. Check the data and the learning rate, or find its source "
                   "with torch.autograd.set_detect_anomaly(True).");
    else if (values->smallest > -0.001 && values->largest < 1.001)
        cg_add_fix(finding, "The values miss the range only by rounding. Use .clamp(0, 1).");
    else if (cg_equal(values->name, "input"))
        cg_add_fix(finding,
                   "The input looks like raw scores, so a sigmoid may be missing. Use "
                   "binary_cross_entropy_with_logits (BCEWithLogitsLoss), which includes it.");
    else
        cg_add_fix(finding,
                   "Targets must lie from 0 to 1 too. Divide an image mask by 255, and turn labels "
                   "of -1 and 1 into 0 and 1.");
}

/* Inductor writes the bound into its message, and the ops into the kernel's name. */
static void explain_compiled_kernel(const cg_facts *facts, cg_finding *finding) {
    const char *ops = strstr(facts->kernel, "_fused_") + strlen("_fused_");
    size_t length = strlen(ops);
    while (length > 0 && strchr("0123456789", ops[length - 1]))
        length--;
    const char *fused =
        cg_arena_copy_part(&finding->arena, ops, length - (length > 0 && ops[length - 1] == '_'));
    cg_add_string(finding, "fused_ops", fused);
    if (fused && *fused)
        cg_add_detail(finding, "fused", "%s, by torch.compile", fused);
    const char *bound = strrchr(facts->assertion.expression, '<');
    if (cg_starts_with(bound, "< ") && bound[2] && !bound[2 + strspn(bound + 2, "0123456789")]) {
        long long limit = strtoll(bound + 2, NULL, 10);
        cg_add_number(finding, "limit", limit);
        cg_set_headline(
            finding, "an index is out of range for a dimension of size %lld, in a compiled kernel",
            limit);
    }
    cg_add_fix(finding, "To see the value and the exact line, run without compiling:");
    cg_add_fix(finding, "  TORCH_COMPILE_DISABLE=1 cudaguard run ...");
}

void cg_explain_bad_value(const cg_facts *facts, cg_finding *finding) {
    static const cg_cause_id causes[] = {[CG_LABELS] = CG_CAUSE_ASSERT_CLASS_INDEX,
                                         [CG_INDICES] = CG_CAUSE_ASSERT_INDEX_RANGE,
                                         [CG_PROBABILITIES] = CG_CAUSE_ASSERT_PROBABILITY_RANGE};
    const cg_values *values = &facts->values;
    bool by_name_only = facts->assertion.threads == 0;
    /* The figures must agree with the assertion, where its text is known. */
    if (values->state == CG_VALUES_BAD &&
        (by_name_only || finding->cause == causes[values->kind])) {
        finding->cause = causes[values->kind];
        describe(values, finding);
        if (values->kind == CG_LABELS)
            explain_labels(values, finding);
        else if (values->kind == CG_INDICES)
            explain_indices(facts, finding);
        else
            explain_probabilities(values, finding);
        return;
    }
    cg_add_usual_fix(finding);
    if (cg_is_compiled_kernel(facts->kernel) && cg_contains(facts->kernel, "_fused_"))
        explain_compiled_kernel(facts, finding);
    else if (values->state == CG_VALUES_TOO_LARGE)
        cg_add_fix(finding,
                   "The tensor was too large to copy (%s). To see the value, run with "
                   "CUDAGUARD_VALUES=%zu.",
                   cg_size(values->bytes).text, (values->bytes >> 20) + 1);
    else if (facts->in_python && !facts->was_traced)
        cg_add_fix(finding,
                   "To see the value, run this batch on the CPU, where the error names it.");
}
