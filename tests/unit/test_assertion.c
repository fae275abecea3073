#include "unit.h"

#include "core/diagnose/assertion.h"

#define WHERE ": block: [0,0,0], thread: [3,0,0] Assertion `"

static cg_assertion parse(const char *line) {
    cg_assertion assertion;
    assert_true(cg_parse_assertion(line, &assertion));
    return assertion;
}

TEST(reads_both_forms) {
    cg_assertion full =
        parse("C:/a/Loss.cu:245: void n::f(T *) [with T = n::h]" WHERE "a[`x`] < b` failed.");
    assert_string_equal(full.file, "C:/a/Loss.cu");
    assert_int_equal(full.line, 245);
    assert_string_equal(full.function, "void n::f(T *) [with T = n::h]");
    assert_string_equal(full.expression, "a[`x`] < b");
    assert_string_equal(parse("k.cu:7" WHERE "0` failed.").function, "");
}

TEST(ignores_other_lines) {
    cg_assertion unused;
    assert_false(cg_parse_assertion("a.out: a.c:3: main: Assertion `0' failed.", &unused));
    assert_false(cg_parse_assertion("no line" WHERE "0` failed.", &unused));
    assert_false(cg_parse_assertion("", &unused));
}

TEST(text_decides_the_cause) {
    static const char *const cases[][2] = {
        {"t >= 0 && t < n_classes", "assert.class-index"},
        {"cur_target >= 0 && cur_target < n_classes", "assert.class-index"},
        {"srcIndex < srcSelectDimSize", "assert.index-range"},
        {"index out of bounds: 0 <= tmp35 < 10", "assert.index-range"},
        {"input_val >= zero && input_val <= one", "assert.probability-range"},
        {"probability tensor contains either `inf`, `nan` or element < 0",
         "assert.probability-invalid"},
        {"n % 4 == 0", "assert.other"},
    };
    for (size_t i = 0; i < CG_COUNT(cases); i++) {
        cg_assertion assertion = {.threads = 1};
        memcpy(assertion.expression, cases[i][0], strlen(cases[i][0]));
        assert_string_equal(cg_cause_name(cg_assertion_cause(&assertion, "nll_loss_kernel")),
                            cases[i][1]);
    }
}

TEST(without_text_the_kernel_decides) {
    assert_string_equal(
        cg_cause_name(cg_assertion_cause(NULL, "void indexSelectLargeIndex<float>()")),
        "assert.index-range");
    assert_string_equal(
        cg_cause_name(cg_assertion_cause(NULL, "triton_fused_embedding_nll_loss_0")),
        "assert.unknown");
    assert_string_equal(cg_cause_name(cg_assertion_cause(NULL, NULL)), "assert.unknown");
}

TEST(a_helper_only_ranks_kernels) {
    cg_assertion helper = parse("Index.cu:92: operator()" WHERE "\"index out of bounds\"` failed.");
    cg_assertion named = parse("a.cu:1: void f(int)" WHERE "0` failed.");
    assert_int_equal(cg_fit_assertion(&helper, "void k<gpu_index_kernel<x>>()"), CG_PLAUSIBLE);
    assert_int_equal(cg_fit_assertion(&helper, "void add()"), CG_UNRELATED);
    assert_int_equal(cg_fit_assertion(&named, "f(int)"), CG_NAMED);
    assert_int_equal(cg_fit_assertion(&named, "void ff(int)"), CG_UNRELATED);
}

TEST(a_device_function_is_not_the_kernel_of_its_name) {
    /* The functions are as nvcc 13 writes them, and the kernels as they are demangled. */
    static const struct {
        const char *function, *kernel;
        cg_assertion_fit fit;
    } cases[] = {
        {"void limits::check(int)", "check(int)", CG_UNRELATED},
        {"void check(int)", "limits::check(int)", CG_UNRELATED},
        {"void S::check(int) const", "check(int)", CG_UNRELATED},
        {"int check(float)", "check", CG_UNRELATED},
        {"void check(T) [with T = int]", "check(int)", CG_UNRELATED},
        {"void check(int)", "void check<int>(int)", CG_UNRELATED},
        {"void check(float)", "check(int)", CG_PLAUSIBLE},
        {"void check(int)", "check(int*)", CG_PLAUSIBLE},
        {"void check(int)", "check(unsigned int)", CG_PLAUSIBLE},
        {"void check(int)", "check(int, int)", CG_PLAUSIBLE},
        {"void check(int)", "check()", CG_PLAUSIBLE},
        {"void check(T) [with T = int]", "void check<int>(int*, int)", CG_PLAUSIBLE},
        {"void check(T *) [with T = int]", "void check<int>(int)", CG_PLAUSIBLE},
        {"void n::check(int)", "check", CG_PLAUSIBLE},
        {"check", "check(int)", CG_PLAUSIBLE},
        {"check", "check", CG_NAMED},
        {"void check(int)", "check", CG_NAMED},
        {"cat", "void at::native::(anonymous namespace)::cat<float>(float*)", CG_NAMED},
        {"void n::<unnamed>::k()", "n::(anonymous namespace)::k()", CG_NAMED},
        {"void n::k(const int *, unsigned long, signed long, P, n::V<int>, float (*)[4])",
         "n::k(int const*, unsigned long, long, P, n::V<int>, float (*) [4])", CG_NAMED},
        {"void k(T *, int, n::V<T>, R...) [with T = float; int N = 3; R = int; R = char]",
         "void k<float, 3, int, char>(float*, int, n::V<float>, int, char)", CG_NAMED},
        {"void k(T *, n::Cut<T, ", "void k<int>(int*, n::Cut<int, 2>, int)", CG_NAMED},
    };
    for (size_t i = 0; i < CG_COUNT(cases); i++) {
        cg_assertion assertion = {.threads = 1};
        memcpy(assertion.function, cases[i].function, strlen(cases[i].function));
        if (cg_fit_assertion(&assertion, cases[i].kernel) != cases[i].fit)
            fail_msg("%s against %s", cases[i].function, cases[i].kernel);
    }
}

RUN_TESTS(T(reads_both_forms), T(ignores_other_lines), T(text_decides_the_cause),
          T(without_text_the_kernel_decides), T(a_helper_only_ranks_kernels),
          T(a_device_function_is_not_the_kernel_of_its_name))
