/* Kernels that have no code for the GPU: whether it is too new or too old, and the fix. */
#include "core/diagnose/architectures.h"
#include "core/diagnose/diagnose.h"
#include "core/diagnose/errors.h"
#include "core/pytorch/build_advice.h"
#include "core/report/names.h"

static void describe_binary(const cg_binary_facts *binary, cg_finding *finding) {
    const cg_package *package = &binary->package;
    const char *names[CG_MAX_ARCHS];
    if (binary->file && package->name)
        cg_add_detail(finding, "file", "%s, from %s %s", cg_short_path(binary->file, NULL),
                      package->name, package->version ? package->version : "(version unknown)");
    else if (binary->file)
        cg_add_detail(finding, "file", "%s", binary->file);
    cg_add_detail(finding, "built", "for %s", cg_arch_list(&finding->arena, &binary->archs));
    cg_add_string(finding, "file", binary->file);
    cg_add_string(finding, "package", package->name);
    cg_add_string(finding, "package_version", package->version);
    cg_add_strings(finding, "sass", names,
                   cg_arch_names(&finding->arena, &binary->archs, CG_SASS, names));
    cg_add_strings(finding, "ptx", names,
                   cg_arch_names(&finding->arena, &binary->archs, CG_PTX, names));
    size_t lto = cg_arch_names(&finding->arena, &binary->archs, CG_LTO, names);
    if (lto)
        cg_add_strings(finding, "lto", names, lto);
}

static void advise_rebuild(const cg_facts *facts, cg_finding *finding) {
    const cg_binary_facts *binary = &facts->binary;
    int gpu = cg_gpu_capability(facts);
    const char *oldest = cg_oldest_toolkit_for(gpu);
    const char *newest = cg_newest_toolkit_for(gpu);
    cg_add_fix(finding, "If you build %s from source, delete the old build and rebuild%s%s%s:",
               binary->package.name ? binary->package.name : "it",
               oldest || newest ? " with CUDA " : "",
               oldest   ? oldest
               : newest ? newest
                        : "",
               oldest   ? " or later"
               : newest ? " or earlier"
                        : "");
    if (!cg_advise_torch_rebuild(facts, finding)) {
        cg_add_fix(finding, "  cmake -DCMAKE_CUDA_ARCHITECTURES=%d ...", gpu);
        cg_add_fix(finding, "  nvcc -gencode arch=compute_%d,code=sm_%d ...", gpu, gpu);
    }
}

static void advise(const cg_facts *facts, cg_finding *finding) {
    const cg_package *package = &facts->binary.package;
    if (cg_is_torch_package(package))
        cg_advise_torch_build(facts, finding);
    else if (package->name)
        cg_add_fix(finding,
                   "Look for a release of %s that covers sm_%d. \"cudaguard inspect\" checks a "
                   "wheel before you install it.",
                   package->name, cg_gpu_capability(facts));
    advise_rebuild(facts, finding);
}

static void explain_new_ptx(const cg_facts *facts, cg_finding *finding) {
    const cg_arch_set *archs = &facts->binary.archs;
    int needed = archs->count ? cg_cuda_for_ptx(archs->items[archs->count - 1].ptx_version) : 0;
    int driver = facts->driver_version;
    finding->cause = CG_CAUSE_IMAGE_PTX_TOO_NEW;
    if (driver && needed > driver)
        cg_set_headline(finding,
                        "the kernel's PTX needs a driver for CUDA %d.%d; this one is for %d.%d",
                        needed / 1000, needed % 1000 / 10, driver / 1000, driver % 1000 / 10);
    cg_add_fix(finding,
               "Build machine code for this GPU, which needs no compiling by the driver. Or "
               "use an older toolkit, or update the driver.");
}

static void explain_mismatch(const cg_facts *facts, const char *subject, const char *gpu,
                             cg_finding *finding) {
    const cg_arch_set *archs = &facts->binary.archs;
    size_t older = 0;
    size_t specific = 0;
    for (size_t i = 0; i < archs->count; i++) {
        older += archs->items[i].number < cg_gpu_capability(facts);
        specific += archs->items[i].suffix == 'a';
    }
    finding->cause = older == archs->count ? CG_CAUSE_IMAGE_GPU_TOO_NEW
                     : older == 0          ? CG_CAUSE_IMAGE_GPU_TOO_OLD
                                           : CG_CAUSE_IMAGE_MISSING;
    if (older == archs->count || older == 0)
        cg_set_headline(finding, "%s is too %s for %s", gpu, older ? "new" : "old", subject);
    else
        cg_set_headline(finding, "%s has no code for %s", subject, gpu);
    if (specific == archs->count)
        cg_add_note(finding, "Code that ends in \"a\" runs on that one architecture. It may use "
                             "instructions that this GPU lacks, so a rebuild may not help.");
}

/* The driver compiles PTX only where no machine code fits, so machine code fixes each of these. */
static bool explain_uncompiled_ptx(const cg_facts *facts, cg_finding *finding) {
    if (facts->code == CUDA_ERROR_JIT_COMPILATION_DISABLED) {
        cg_add_fix(finding, "Let the driver compile it:");
        cg_add_fix(finding, "  unset CUDA_DISABLE_PTX_JIT CUDA_DISABLE_JIT");
    } else if (facts->code == CUDA_ERROR_JIT_COMPILER_NOT_FOUND) {
        cg_add_fix(finding, "libnvidia-ptxjitcompiler is part of the NVIDIA driver, not of the "
                            "toolkit. Reinstall the driver. In a container, let the NVIDIA "
                            "Container Toolkit mount the driver's libraries.");
    } else if (facts->code != CUDA_ERROR_INVALID_PTX) {
        return false;
    } else if (facts->log.count == 0) {
        cg_add_fix(finding, "To see the driver's reason, run with CUDA_LOG_FILE=stderr. That needs "
                            "a driver for CUDA 12.9 or later.");
    }
    cg_add_fix(finding, "A build with machine code for this GPU needs no compiling by the driver.");
    if (facts->gpu.major)
        advise(facts, finding);
    return true;
}

/* These errors have other causes too, so they show a mismatch only where the binary does. */
static bool explain_without_mismatch(const cg_facts *facts, cg_support support,
                                     cg_finding *finding) {
    bool was_compared = facts->gpu.major && facts->binary.archs.count;
    if (facts->code == CUDA_ERROR_NOT_FOUND && !was_compared) {
        cg_add_fix(finding,
                   "From a launch, this usually means a build for another GPU: cudaguard "
                   "inspect --gpu GPU FOLDER finds the file. From a look-up by name, check "
                   "the name, which C++ mangles unless the kernel is extern \"C\".");
        return true;
    }
    if (facts->code != CUDA_ERROR_INVALID_IMAGE || (was_compared && support == CG_DOES_NOT_RUN))
        return false;
    if (facts->binary.file)
        cg_set_headline(finding, "the GPU code in %s is not valid",
                        cg_base_name(facts->binary.file));
    cg_add_fix(finding, "It may be damaged, or from a toolkit that is newer than the driver. "
                        "Rebuild or reinstall it. If it was compiled at run time, delete the "
                        "kernel cache, such as ~/.triton/cache or ~/.cupy/kernel_cache.");
    return true;
}

void cg_diagnose_image(const cg_facts *facts, cg_finding *finding) {
    const cg_binary_facts *binary = &facts->binary;
    if (binary->archs.count)
        describe_binary(binary, finding);
    cg_support support =
        cg_support_of(&binary->archs, cg_gpu_capability(facts), facts->driver_version);
    bool new_ptx = finding->cause == CG_CAUSE_IMAGE_PTX_TOO_NEW || support == CG_NEEDS_NEWER_DRIVER;
    if (new_ptx)
        explain_new_ptx(facts, finding);
    else if (explain_uncompiled_ptx(facts, finding) ||
             explain_without_mismatch(facts, support, finding))
        return;
    if (!facts->gpu.major)
        return;

    char gpu[200];
    snprintf(gpu, sizeof gpu,
             facts->gpu.name[0] ? "the %s (compute capability %d.%d)"
                                : "%sa GPU of compute capability %d.%d",
             facts->gpu.name, facts->gpu.major, facts->gpu.minor);
    const char *subject =
        binary->package.name
            ? cg_arena_printf(&finding->arena, "this build of %s", binary->package.name)
            : cg_base_name(binary->file);
    subject = subject ? subject : "this build";
    if (!new_ptx && support == CG_RUNS) {
        cg_set_headline(finding, "a kernel could not be loaded, although %s has code for %s",
                        subject, gpu);
        cg_add_fix(finding,
                   "Check that all of it was built with one CUDA toolkit, that device code was "
                   "linked, and that CUDA_DISABLE_PTX_JIT is not set.");
        return;
    }
    if (!new_ptx && binary->archs.count && support == CG_DOES_NOT_RUN)
        explain_mismatch(facts, subject, gpu, finding);
    else if (!new_ptx && support == CG_NEEDS_LINKING)
        cg_set_headline(finding, "%s has only LTO-IR for %s, and that must be linked first",
                        subject, gpu);
    else if (!new_ptx)
        cg_set_headline(finding, "%s has no code for %s", subject, gpu);
    advise(facts, finding);
}

void cg_diagnose_binary(const cg_facts *facts, size_t modules, cg_coverage coverage,
                        cg_finding *finding) {
    const char *name = cg_base_name(facts->binary.file);
    finding->cause = CG_CAUSE_IMAGE_MISSING;
    cg_add_string(finding, "compute_capability",
                  cg_arena_printf(&finding->arena, "%d.%d", facts->gpu.major, facts->gpu.minor));
    cg_add_count(finding, "modules", modules);
    cg_add_count(finding, "modules_running", coverage.running);
    if (coverage.fails) {
        cg_diagnose_image(facts, finding);
        if (coverage.running)
            cg_add_note(finding,
                        "Coverage is partial: %zu of its %zu modules can run, but not most of its "
                        "general-purpose ones.",
                        coverage.running, modules);
        return;
    }
    finding->severity = CG_NOTE;
    describe_binary(&facts->binary, finding);
    if (coverage.missing) {
        cg_set_headline(finding, "%s has partial coverage: %zu of %zu modules can run on sm_%d",
                        name, coverage.running, modules, cg_gpu_capability(facts));
        cg_add_note(
            finding,
            "That is harmless if the rest are for other GPUs, and are not called on this one.");
    } else {
        cg_set_headline(finding, "%s may not run on sm_%d", name, cg_gpu_capability(facts));
        cg_add_note(finding, "%s",
                    coverage.needs_linking
                        ? "Some of its code for this GPU is LTO-IR, which runs only once it is "
                          "linked: by nvcc -dlto, or by a library that calls nvJitLink."
                        : "Jetson and desktop GPUs of one family do not always share code.");
    }
}
