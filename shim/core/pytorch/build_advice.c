#include "core/pytorch/build_advice.h"

#include "core/pytorch/releases.h"

bool cg_is_torch_package(const cg_package *package) {
    return cg_equal(package->name, "torch");
}

void cg_advise_torch_build(const cg_facts *facts, cg_finding *finding) {
#if defined(__x86_64__)
    const cg_package *package = &facts->binary.package;
    int gpu = cg_gpu_capability(facts);
    int python = facts->python_minor ? facts->python_minor : package->python_minor;
    const cg_torch_build *build =
        package->from_conda
            ? cg_find_torch_build(package->version, gpu, facts->driver_version, python, true)
            : NULL;
    if (!build)
        build = cg_find_torch_build(package->version, gpu, facts->driver_version, python, false);
    if (!build) {
        bool other_python = cg_find_torch_build(NULL, gpu, facts->driver_version, 0, false);
        bool other_driver = cg_find_torch_build(NULL, gpu, 0, python, false);
        cg_add_fix(finding, "No PyTorch build known in " CG_RELEASES_DATE " fits this GPU%s.",
                   other_python   ? " and this Python. One for another Python does"
                   : other_driver ? " and this driver. One for a newer driver does"
                                  : ", this driver and this Python");
        return;
    }
    cg_add_fix(finding, "This build covers the GPU%s%s. Change torchvision and torchaudio with it:",
               python ? ", and fits this Python" : "",
               facts->driver_version ? python ? " and driver" : ", and fits this driver" : "");
    if (build->from_conda)
        cg_add_fix(finding, "  conda install -c conda-forge \"pytorch=%s=cuda%d*\"", build->version,
                   build->cuda);
    else
        cg_add_fix(finding,
                   "  %spip install torch==%s+cu%d --extra-index-url "
                   "https://download.pytorch.org/whl/cu%d",
                   package->from_conda ? "conda remove pytorch && " : "", build->version,
                   build->cuda, build->cuda);
    if (!facts->driver_version)
        cg_add_note(finding, "That build needs a driver for CUDA %d or later.", build->cuda / 10);
#else
    (void)facts, (void)finding; /* the table is of x86-64 builds */
#endif
}

bool cg_advise_torch_rebuild(const cg_facts *facts, cg_finding *finding) {
    const cg_package *package = &facts->binary.package;
    int gpu = cg_gpu_capability(facts);
    /* This extension has a build variable of its own. */
    if (cg_contains(facts->binary.file, "tinycudann")) {
        cg_add_fix(finding, "  export TCNN_CUDA_ARCHITECTURES=%d", gpu);
        return true;
    }
    if (!facts->binary.uses_torch && !cg_is_torch_package(package))
        return false;
    cg_add_fix(finding, "  export TORCH_CUDA_ARCH_LIST=%d.%d", gpu / 10, gpu % 10);
    /* pip would otherwise install the very wheel that it built before. */
    if (package->version && !package->from_conda && !cg_is_torch_package(package))
        cg_add_fix(finding,
                   "  pip install --force-reinstall --no-deps --no-cache-dir --no-build-isolation "
                   "--no-binary %s %s",
                   package->name, package->name);
    return true;
}
