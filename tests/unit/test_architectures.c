#include "unit.h"

#include "core/diagnose/diagnose.h"
#include "core/pytorch/releases.h"

#define SASS(n, s) {.number = (n), .suffix = (s)}
#define PTX(n, s, version) {.number = (n), .suffix = (s), .ptx_version = (version), .is_ptx = true}

TEST(what_runs_where) {
    static const struct {
        cg_arch arch;
        int gpu, driver;
        cg_support support;
    } cases[] = {
        {SASS(86, 0), 89, 0, CG_RUNS},
        {SASS(86, 0), 80, 0, CG_DOES_NOT_RUN},
        {SASS(100, 0), 103, 0, CG_RUNS},
        {SASS(100, 0), 120, 0, CG_DOES_NOT_RUN},
        {SASS(120, 0), 121, 0, CG_RUNS},
        {SASS(120, 'a'), 121, 0, CG_DOES_NOT_RUN},
        {SASS(90, 'a'), 90, 0, CG_RUNS},
        {PTX(90, 'a', 80), 100, 0, CG_DOES_NOT_RUN},
        {SASS(100, 'f'), 103, 0, CG_RUNS},
        {PTX(100, 'f', 88), 120, 0, CG_DOES_NOT_RUN},
        {SASS(103, 'f'), 100, 0, CG_DOES_NOT_RUN},
        {PTX(50, 0, 64), 120, 12080, CG_RUNS},
        {PTX(80, 0, 87), 86, 12060, CG_NEEDS_NEWER_DRIVER},
        {PTX(80, 0, 87), 86, 12080, CG_RUNS},
        {PTX(80, 0, 85), 86, 12050, CG_RUNS},
        {SASS(80, 0), 87, 0, CG_MAY_RUN},
        {SASS(100, 0), 101, 0, CG_DOES_NOT_RUN},
    };
    for (size_t i = 0; i < CG_COUNT(cases); i++)
        if (cg_support_of(&(cg_arch_set){{cases[i].arch}, 1}, cases[i].gpu, cases[i].driver) !=
            cases[i].support)
            fail_msg("case %zu", i);
}

TEST(gpus_by_number_or_name) {
    static const struct {
        const char *text;
        int capability;
    } cases[] = {{"sm_86", 86},
                 {"8.6", 86},
                 {"12.0", 120},
                 {"sm_90a", 90},
                 {"RTX 3080", 86},
                 {"rtx3080ti", 86},
                 {"NVIDIA A100-SXM4-80GB", 80},
                 {"NVIDIA A10", 86},
                 {"RTX A1000", 86},
                 {"Tesla T4", 75},
                 {"GeForce GTX 1660 SUPER", 75},
                 {"RTX 6000 Ada Generation", 89},
                 {"Quadro RTX 6000", 75},
                 {"4090", 89},
                 {"8", 0},
                 {"8.66", 0},
                 {"sm_", 0},
                 {"", 0},
                 {"RTX", 0}};
    for (size_t i = 0; i < CG_COUNT(cases); i++)
        if (cg_parse_gpu(cases[i].text) != cases[i].capability)
            fail_msg("%s gave %d", cases[i].text, cg_parse_gpu(cases[i].text));
}

static void expect_build(const cg_torch_build *build, const char *version, int cuda) {
    assert_non_null(build);
    assert_string_equal(build->version, version);
    assert_int_equal(build->cuda, cuda);
}

TEST(the_advised_build_fits_gpu_driver_and_python) {
    expect_build(cg_find_torch_build("1.10.2", 86, 11040, 9, false), "1.10.2", 113);
    expect_build(cg_find_torch_build("1.6.0", 86, 12000, 6, false), "1.7.1", 110);
    expect_build(cg_find_torch_build("2.5.1", 120, 12080, 12, false), "2.7.1", 128);
    expect_build(cg_find_torch_build("2.10.0+cu130", 70, 12040, 13, false), "2.10.0", 128);
    expect_build(cg_find_torch_build("2.10.0", 61, 11080, 12, false), "2.7.1", 118);
    expect_build(cg_find_torch_build("1.6.0", 86, 12000, 8, true), "1.10.0", 112);
    assert_null(cg_find_torch_build("1.10.2", 120, 12080, 8, false));
    assert_null(cg_find_torch_build("1.10.2", 86, 10020, 9, false));
}

TEST(a_gap_is_neither_too_new_nor_too_old) {
    cg_finding *finding = cg_finding_new();
    cg_diagnose(
        &(cg_facts){.code = 209,
                    .gpu = {.major = 8, .minor = 6},
                    .binary = {"ext.so", {{SASS(75, 0), SASS(90, 0)}, 2}, {"ext", "1.0"}, true}},
        finding);
    assert_string_equal(cg_cause_name_of(finding), "image.missing");
    assert_string_equal(finding->fixes.lines[2], "  export TORCH_CUDA_ARCH_LIST=8.6");
    cg_finding_free(finding);
}

RUN_TESTS(T(what_runs_where), T(gpus_by_number_or_name),
          T(the_advised_build_fits_gpu_driver_and_python), T(a_gap_is_neither_too_new_nor_too_old))
