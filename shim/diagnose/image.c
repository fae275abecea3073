/* Kernels that have no code for the GPU. */
#include "diagnose/diagnose.h"

void cg_diagnose_image(const cg_facts *facts, cg_finding *finding) {
    const cg_gpu *gpu = &facts->gpu;
    if (cg_equal(finding->cause, "image.ptx-too-new")) {
        cg_add_fix(finding, "Use a build from an older CUDA toolkit, or update the NVIDIA driver.");
    } else if (gpu->major) {
        cg_set_headline(finding, "this build has no code for the %s (compute capability %d.%d)",
                        gpu->name, gpu->major, gpu->minor);
        cg_add_fix(finding, "Install a build that covers sm_%d%d, or rebuild for it.", gpu->major,
                   gpu->minor);
    }
}
