#include "unit.h"

#include "core/base/settings.h"
#include "core/diagnose/diagnose.h"
#include "core/diagnose/errors.h"

static const cg_gpu gpu = {.known = true,
                           .name = "RTX",
                           .major = 8,
                           .minor = 6,
                           .max_threads = 1024,
                           .max_block = {1024, 1024, 64},
                           .max_grid = {INT32_MAX, 65535, 65535},
                           .max_shared = 49152,
                           .max_shared_opt_in = 101376,
                           .max_registers = 65536};

static void expect(cg_facts facts, const char *cause, const char *headline) {
    cg_finding *finding = cg_finding_new();
    cg_diagnose(&facts, finding);
    assert_string_equal(cg_cause_name_of(finding), cause);
    assert_contains(finding->headline, headline);
    cg_finding_free(finding);
}

static cg_facts refused(int code, dim3 grid, dim3 block, size_t shared) {
    return (cg_facts){.code = code, .gpu = gpu, .shape = {true, grid, block, shared}};
}

TEST(every_sticky_error_has_a_fault_cause) {
    static const int sticky[] = {214, 220, 226, 700, 702, 714, 715,
                                 716, 717, 718, 719, 721, 810, 911};
    for (size_t i = 0; i < CG_COUNT(sticky); i++) {
        assert_true(cg_is_sticky(sticky[i]));
        assert_int_equal(cg_family_of(cg_error_of(sticky[i])->cause), CG_FAMILY_FAULT);
    }
    assert_false(cg_is_sticky(701));
}

TEST(the_enum_agrees_with_the_catalogue) {
    for (cg_cause_id cause = CG_NO_CAUSE + 1; cause < CG_CAUSE_LIMIT; cause++) {
        const char *name = cg_cause_name(cause);
        assert_int_equal(cg_cause_named(name), cause);
        assert_string_equal(cg_find_cause(name)->id, name);
        for (cg_cause_id other = CG_NO_CAUSE + 1; other < cause; other++)
            assert_int_equal(cg_family_of(cause) == cg_family_of(other),
                             strncmp(name, cg_cause_name(other), strcspn(name, ".") + 1) == 0);
    }
    assert_null(cg_causes[CG_CAUSE_LIMIT - 1].id);
    assert_null(cg_find_cause("memory.of-a-later-release"));
}

TEST(other_errors_get_their_name) {
    expect((cg_facts){.code = 801, .api = "cudaFoo"}, "api.other",
           "cudaFoo failed with cudaErrorNotSupported");
    expect((cg_facts){.code = 801, .driver_layer = true}, "api.other", "CUDA_ERROR_NOT_SUPPORTED");
    expect((cg_facts){.code = 4321}, "api.other", "error 4321");
}

TEST(a_refused_launch_names_the_limit) {
    dim3 one = {1, 1, 1};
    expect(refused(1, one, (dim3){64, 32, 1}, 0), "launch.configuration",
           "block of 2048 threads; this GPU allows 1024");
    expect(refused(9, one, (dim3){1, 1, 65}, 0), "launch.configuration",
           "65 threads in z; this GPU allows 64");
    expect(refused(9, (dim3){UINT32_MAX, 1, 1}, one, 0), "launch.configuration",
           "4294967295 blocks in x");
    expect(refused(9, one, (dim3){0, 1, 1}, 0), "launch.configuration", "block of 0");
    expect(refused(1, one, one, 200000), "launch.resources", "200000 bytes of shared memory");
    expect(refused(1, one, one, 0), "api.other", "cudaErrorInvalidValue");
    expect(refused(400, one, (dim3){2048, 1, 1}, 0), "api.other", "InvalidResourceHandle");
}

TEST(a_missing_driver_is_not_an_old_one) {
    expect((cg_facts){.code = 35, .driver_absent = true}, "driver.missing", "no NVIDIA driver");
    expect((cg_facts){.code = 35}, "driver.too-old", "too old");
    expect((cg_facts){.code = 999, .at_start = true}, "driver.not-ready", "failed to start");
    expect((cg_facts){.code = 999}, "api.other", "cudaErrorUnknown");
}

static void expect_fix(cg_facts facts, const char *part) {
    cg_finding *finding = cg_finding_new();
    cg_diagnose(&facts, finding);
    cg_buffer fixes = {0};
    for (size_t i = 0; i < finding->fixes.count; i++)
        cg_buffer_puts(&fixes, finding->fixes.lines[i]);
    assert_contains(fixes.data, part);
    cg_buffer_free(&fixes);
    cg_finding_free(finding);
}

static cg_facts not_loaded(int code, cg_arch arch) {
    return (cg_facts){.code = code, .gpu = gpu, .binary = {"/x/op.so", {{arch}, 1}}};
}

TEST(a_missing_symbol_is_judged_by_the_binary) {
    expect(not_loaded(500, (cg_arch){90}), "image.gpu-too-old", "too old for op.so");
    expect(not_loaded(500, (cg_arch){86}), "image.missing", "although op.so has code");
    expect((cg_facts){.code = 500, .gpu = gpu}, "image.missing", "was not found");
    expect((cg_facts){.code = 500, .at_start = true}, "driver.not-ready", "could not start");
}

TEST(an_invalid_image_is_named) {
    expect(not_loaded(200, (cg_arch){86}), "image.missing", "GPU code in op.so is not valid");
    expect_fix(not_loaded(200, (cg_arch){86}), "cache");
    expect(not_loaded(200, (cg_arch){75}), "image.gpu-too-new", "too new for op.so");
}

TEST(ptx_that_was_not_compiled_is_no_mismatch) {
    cg_arch ptx = {75, 80, 0, true};
    expect(not_loaded(218, ptx), "image.missing", "could not compile");
    expect(not_loaded(221, ptx), "library.missing", "libnvidia-ptxjitcompiler");
    expect(not_loaded(223, ptx), "image.missing", "turned off");
    expect_fix(not_loaded(218, ptx), "code=sm_86");
    expect_fix(not_loaded(223, ptx), "unset CUDA_DISABLE_PTX_JIT");
    cg_facts old_driver = not_loaded(218, ptx);
    old_driver.driver_version = 11080;
    expect(old_driver, "image.ptx-too-new", "needs a driver for CUDA 12.0");
}

TEST(a_contained_error_has_two_causes) {
    expect((cg_facts){.code = 226}, "fault.other", "another GPU's memory");
    expect_fix((cg_facts){.code = 226}, "rank");
    expect_fix((cg_facts){.code = 226}, "Xid");
}

TEST(seconds_are_read_strictly) {
    static const char *const bad[] = {"", ".", "s", "-1", "1,5", "1e3", "2 ", "1m", "9999999999"};
    uint64_t duration;
    assert_true(cg_parse_seconds("1.25s", &duration));
    assert_int_equal(duration, 1250000000);
    for (size_t i = 0; i < CG_COUNT(bad); i++)
        assert_false(cg_parse_seconds(bad[i], &duration));
}

RUN_TESTS(T(the_enum_agrees_with_the_catalogue), T(every_sticky_error_has_a_fault_cause),
          T(other_errors_get_their_name), T(a_refused_launch_names_the_limit),
          T(a_missing_driver_is_not_an_old_one), T(a_missing_symbol_is_judged_by_the_binary),
          T(an_invalid_image_is_named), T(ptx_that_was_not_compiled_is_no_mismatch),
          T(a_contained_error_has_two_causes), T(seconds_are_read_strictly))
