#include "errors/api_finding.h"

#include "core/diagnose/errors.h"
#include "core/diagnose/refused_access.h"
#include "errors/make_finding.h"
#include "errors/pointers.h"

/* Code that tries launches on purpose, to find one that works. */
static const char *const autotuner_files[] = {"triton/runtime/autotuner.py", "/select_algorithm.py",
                                              "/coordinate_descent_tuner.py", NULL};
static const char *const autotuner_functions[] = {"benchmark_all_configs", "autotune_to_one_config",
                                                  NULL};
static const char *const autotuner_modules[] = {"libcudnn", "libnvinfer", NULL};

static const char *const runtime_launches[] = {"cudaLaunchKernel", "__cudaLaunchKernel",
                                               "cudaLaunchCooperativeKernel", NULL};

static bool is_autotuning(const cg_finding *finding) {
    for (size_t i = 0; i < finding->python.count; i++)
        if (cg_any(cg_ends_with, finding->python.frames[i].file, autotuner_files) ||
            cg_any(cg_equal, finding->python.frames[i].function, autotuner_functions))
            return true;
    for (size_t i = 0; i < finding->native.count; i++)
        if (cg_any(cg_starts_with, cg_base_name(finding->native.frames[i].module),
                   autotuner_modules))
            return true;
    return false;
}

/* A static runtime loads a kernel at its first launch, so the launch fails as a load. */
static bool is_inside_launch(const cg_finding *finding) {
    for (size_t i = 0; i < finding->native.count; i++)
        if (cg_any(cg_starts_with, finding->native.frames[i].function, runtime_launches))
            return true;
    return false;
}

static bool is_refused_work(const cg_hook *hook, const cg_finding *finding) {
    cg_error_kind kind = cg_error_of(finding->error_code)->kind;
    if (kind == CG_KIND_CAPTURE)
        return true;
    if (kind == CG_KIND_START || is_autotuning(finding))
        return false;
    return cg_submits_work(hook->role) ||
           (kind == CG_KIND_IMAGE &&
            (cg_equal(hook->name, "__cudaGetKernel") || is_inside_launch(finding)));
}

cg_finding *cg_make_api_finding(cg_failure *failure) {
    cg_role role = failure->hook->role;
    cg_complete_facts(failure);
    failure->facts.kernel = cg_demangle(&failure->finding->arena, failure->kernel);
    /* Reading lines loads libdw and the libraries that it needs. A healthy Python job may go on to
     * import other versions of those, and has a Python line to show anyway. */
    failure->skips_lines = failure->facts.in_python && !cg_submits_work(role);
    cg_judge_refused_pointers(failure);
    bool is_echo =
        role == CG_ROLE_LAST_ERROR || failure->facts.code == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    cg_finding *finding =
        cg_make_finding(failure, failure->backtrace, is_echo ? CG_NOTICED : CG_EXACT);
    bool is_error =
        is_refused_work(failure->hook, finding) || cg_is_mistaken_free(&failure->facts.refused);
    finding->severity = is_error ? CG_ERROR : CG_NOTE;
    cg_free_failure(failure);
    return finding;
}
