#include "core/pytorch/operands.h"
#include "unit.h"

#include <math.h>

#include "core/diagnose/diagnose.h"

static void expect_help(cg_operand operand, const void *data, const char *headline,
                        const char *help) {
    operand.dims = 1;
    operand.sizes[0] = 3;
    operand.strides[0] = 1;
    cg_facts facts = {.code = CUDA_ERROR_ASSERT,
                      .python_function = "embedding",
                      .values = cg_scan_values(&operand, data)};
    cg_finding *finding = cg_finding_new();
    cg_diagnose(&facts, finding);
    assert_contains(finding->headline, headline);
    assert_contains(finding->fixes.lines[finding->fixes.count - 1], help);
    cg_finding_free(finding);
}

TEST(help_fits_the_labels) {
    cg_operand labels = {CG_LABELS, "target", .element = CG_INT64, .limit = 10, .ignored = -100};
    expect_help(labels, (int64_t[]){1, 10, -100}, "label 10", "subtract 1");
    expect_help(labels, (int64_t[]){0, 10, 3}, "label 10", "needs 11 outputs");
    expect_help(labels, (int64_t[]){0, 255, 255}, "label 255", "ignore_index=255");
    expect_help(labels, (int64_t[]){-1, 9, -1}, "label -1", "ignore_index=-1");
    expect_help(labels, (int64_t[]){0, INT64_MIN, 0}, "label -9223372036854775808",
                "must lie in 0..9");
}

TEST(help_fits_the_indices) {
    cg_operand ids = {CG_INDICES, "index", .element = CG_INT32, .limit = 32000};
    expect_help(ids, (int32_t[]){5, 32000, 32001}, "embedding of 32000 rows",
                "at least 32002 rows");
    expect_help(ids, (int32_t[]){5, -1, 7}, "index -1", "padding");
}

TEST(help_fits_the_probabilities) {
    cg_operand input = {CG_PROBABILITIES, "input", .element = CG_FLOAT};
    expect_help(input, (float[]){0.5F, -2.25F, 3}, "input -2.25,", "sigmoid");
    expect_help(input, (float[]){0.5F, NAN, 1}, "input NaN", "NaN arose earlier");
    expect_help(input, (float[]){0, 1.0000001F, 1}, "input 1.0000001,", "clamp");
    expect_help((cg_operand){CG_PROBABILITIES, "target", .element = CG_HALF},
                (uint16_t[]){0, 0x5bf8, 0}, "target 255,", "by 255");
    expect_help((cg_operand){CG_PROBABILITIES, "input", .element = CG_BFLOAT16},
                (uint16_t[]){0, 0x4000, 0}, "input 2,", "sigmoid");
}

TEST(a_kernel_is_known_only_with_its_own_parameters) {
    assert_non_null(
        cg_recognise_kernel(
            "void at::native::(anonymous namespace)::nll_loss_forward_reduce_cuda_kernel_1d"
            "<float, long>(float*, float*, float const*, long const*, float const*, bool, long, "
            "long)")
            .form);
    static const char *const unknown[] = {"void nll_loss_forward_reduce_cuda_kernel_1d(float*, "
                                          "float*, float*, long*, float*, bool, long, long, float)",
                                          "void nll_loss_forward_reduce_cuda_kernel_1d(float*, "
                                          "float*, float*, float*, float*, bool, long, long)",
                                          "void my_nll_loss_forward_reduce_cuda_kernel_1d(float*, "
                                          "float*, float*, long*, float*, bool, long, long)",
                                          "nll_loss_forward_reduce_cuda_kernel_1d",
                                          ")",
                                          "()",
                                          "",
                                          NULL};
    for (size_t i = 0; i < CG_COUNT(unknown); i++)
        assert_null(cg_recognise_kernel(unknown[i]).form);
}

TEST(a_lambda_with_another_layout_gives_nothing) {
    cg_signature gather = cg_recognise_kernel(
        "void _scatter_gather_elementwise_kernel<8, _cuda_scatter_gather_internal_kernel"
        "<false>::{lambda(int)#1}>(int, f<false>::{lambda(int)#1})");
    int count = 24;
    uint32_t captures[200] = {1, 24, 12345, 5};
    cg_operand operands[CG_MAX_OPERANDS];
    assert_non_null(gather.form);
    assert_int_equal(
        cg_read_operands(&gather, (void *[]){&count, captures}, (dim3){1, 1, 1}, operands), 0);
}

RUN_TESTS(T(help_fits_the_labels), T(help_fits_the_indices), T(help_fits_the_probabilities),
          T(a_kernel_is_known_only_with_its_own_parameters),
          T(a_lambda_with_another_layout_gives_nothing))
