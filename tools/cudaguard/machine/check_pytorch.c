#include "machine/check_pytorch.h"

#include "findings/json_values.h"

void cg_compare_torch_toolkit(cg_checks *checks, const char *framework, const json_t *facts) {
    const char *cuda = cg_text_at(facts, "cuda");
    const char *nvcc = cg_text_at(json_object_get(checks->facts, "nvcc"), "version");
    if (!cg_equal(framework, "torch") || !cuda || !nvcc || cg_starts_with(cuda, nvcc))
        return;
    cg_finding *note = cg_add_check_finding(checks, CG_NOTE, CG_CAUSE_BUILD_TOOLKIT_MISMATCH);
    if (note)
        cg_set_headline(
            note,
            "nvcc is CUDA %s and torch has its own %s, which matters only for building extensions",
            nvcc, cuda);
}

bool cg_is_torch_kernel_library(const char *path) {
    return cg_starts_with(cg_base_name(path), "libtorch_cuda");
}
