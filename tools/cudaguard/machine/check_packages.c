/* Checks each binary in a Python environment: its GPU code, and the libraries it needs. */
#include "binaries/scan.h"
#include "core/diagnose/diagnose.h"
#include "core/report/names.h"
#include "findings/json_values.h"
#include "machine/check_pytorch.h"
#include "machine/checks.h"

#define MAX_NEEDS 256

/* Their import is tried for real, and they hold optional parts that are loaded only on demand. */
static const char *const self_checking[] = {"cupy",   "jax",     "nvidia/", "tensorflow",
                                            "torch/", "triton/", NULL};

typedef struct {
    cg_checks *checks;
    size_t files, unreadable;
    struct {
        const char *path, *library;
    } needs[MAX_NEEDS];
    size_t need_count;
} package_scan;

/* Other libraries may be alternatives, of which their package loads the one that fits. */
static bool is_python_module(const char *path) {
    return cg_contains(cg_base_name(path), ".cpython-") || cg_ends_with(path, ".abi3.so");
}

static bool is_surely_used(const char *path, const cg_arch_set *archs) {
    bool for_one_gpu_only = true;
    for (size_t i = 0; i < archs->count; i++)
        for_one_gpu_only &= archs->items[i].suffix == 'a';
    return !for_one_gpu_only && (is_python_module(path) || cg_is_torch_kernel_library(path) ||
                                 cg_contains(path, "_pywrap_tensorflow"));
}

static void check_against(cg_checks *checks, const char *path, const cg_code *code, cg_gpu gpu) {
    int driver = checks->target ? 0 : checks->driver.cuda;
    cg_coverage coverage = cg_coverage_of(code, gpu.major * 10 + gpu.minor, driver);
    cg_finding *finding = coverage.fails ? cg_add_finding(&checks->findings) : NULL;
    if (!finding)
        return;
    cg_diagnose_binary(
        &(cg_facts){.gpu = gpu,
                    .driver_version = driver,
                    .binary = {path, *coverage.missing, cg_probe_package(&finding->arena, path),
                               code->uses_torch}},
        code->modules, coverage, finding);
    finding->severity = is_surely_used(path, coverage.missing) ? CG_ERROR : CG_NOTE;
}

static const char *package_or_file(const cg_finding *finding) {
    const char *package = cg_string_evidence(finding, "package");
    return package ? package : cg_base_name(cg_string_evidence(finding, "file"));
}

static bool has_same_fix(const cg_finding *a, const cg_finding *b) {
    return a->cause == b->cause && cg_equal(package_or_file(a), package_or_file(b)) &&
           cg_equal(cg_string_evidence(a, "compute_capability"),
                    cg_string_evidence(b, "compute_capability"));
}

/* A package's files share one fix, so only the first that fails is reported. */
static void fold_into_package(cg_findings *findings, size_t first_new) {
    const cg_finding *last =
        findings->count > first_new ? findings->items[findings->count - 1] : NULL;
    for (size_t i = 0; last && i + 1 < findings->count; i++) {
        if (has_same_fix(findings->items[i], last) &&
            findings->items[i]->severity <= last->severity) {
            cg_finding_free(findings->items[--findings->count]);
            return;
        }
    }
}

static void on_code(void *context, const char *path, const cg_code *code) {
    package_scan *all = context;
    cg_checks *checks = all->checks;
    all->files++;
    /* These came with a framework, whose own finding says what to install. */
    if (cg_starts_with(cg_path_in_packages(path), "nvidia/"))
        return;
    cg_gpu target = {.major = checks->target / 10, .minor = checks->target % 10};
    snprintf(target.name, sizeof target.name, "%s", checks->target ? checks->target_name : "");
    for (size_t i = 0; i < (checks->target ? 1 : checks->driver.gpu_count); i++) {
        size_t before = checks->findings.count;
        check_against(checks, path, code, checks->target ? target : checks->driver.gpus[i]);
        fold_into_package(&checks->findings, before);
    }
}

static void on_problem(void *context, const char *path, const char *problem) {
    (void)path, (void)problem;
    ((package_scan *)context)->unreadable++;
}

static void on_need(void *context, const char *path, const char *library) {
    package_scan *all = context;
    cg_arena *arena = &all->checks->libraries.arena;
    for (size_t i = 0; i < all->need_count; i++)
        if (cg_equal(all->needs[i].library, library) &&
            is_python_module(all->needs[i].path) >= is_python_module(path))
            return;
    if (all->need_count < MAX_NEEDS &&
        !cg_any(cg_starts_with, cg_path_in_packages(path), self_checking)) {
        all->needs[all->need_count].path = cg_arena_copy(arena, path);
        all->needs[all->need_count++].library = cg_arena_copy(arena, library);
    }
}

/* A framework loads the libraries in its wheels before any extension is imported. */
static void on_file(void *context, const char *path, cg_bytes bytes) {
    cg_add_library(&((package_scan *)context)->checks->libraries, path, true);
    cg_list_unmet_needs(path, bytes, on_need, context);
}

static void report_need(cg_checks *checks, const char *path, const char *library) {
    const struct cg_library *present = cg_find_library(&checks->libraries, library);
    cg_finding *finding =
        path && library && !(present && present->is_on_path)
            ? cg_add_check_finding(checks, is_python_module(path) ? CG_ERROR : CG_NOTE,
                                   CG_CAUSE_LIBRARY_MISSING)
            : NULL;
    if (!finding)
        return;
    cg_describe_missing_library(library, finding);
    cg_add_detail(finding, "file", "%s needs it", cg_short_path(path, NULL));
    cg_add_string(finding, "file", path);
    cg_complete_missing_library(&checks->libraries, NULL, finding);
}

void cg_check_packages(cg_checks *checks, const json_t *python) {
    package_scan all = {checks};
    cg_binary_scan scan = {on_code, on_problem, &all, .opened = on_file, .skips_archives = true};
    size_t index;
    json_t *folder;
    json_array_foreach(json_object_get(python, "folders"), index, folder) {
        if (json_is_string(folder))
            cg_scan_path(&scan, json_string_value(folder));
    }
    cg_end_binary_scan(&scan);
    /* conda's Python looks in its environment's lib folder. */
    const char *prefix = cg_text_at(python, "prefix");
    cg_add_library_folder(&checks->libraries, cg_arena_printf(&checks->libraries.arena, "%s/lib",
                                                              prefix ? prefix : ""));
    for (size_t i = 0; i < all.need_count; i++)
        report_need(checks, all.needs[i].path, all.needs[i].library);
    json_object_set_new(checks->facts, "binaries",
                        json_pack("{s:I, s:I, s:b}", "with_gpu_code", (json_int_t)all.files,
                                  "unreadable", (json_int_t)all.unreadable, "checked",
                                  cg_checked_capability(checks) != 0));
}
