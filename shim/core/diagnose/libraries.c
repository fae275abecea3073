#include "core/diagnose/libraries.h"

#include <stdlib.h>

#define EXAMPLE_GPU 86
#define FIRST_TENSORFLOW_WITH_CUDA 214

static const char *const families[] = {
    "libcudart",     "libcublas",   "libcudnn", "libcufft", "libcurand",
    "libcusolver",   "libcusparse", "libnvrtc", "libnccl",  "libnvJitLink",
    "libnvToolsExt", "libcufile",   "libcupti", NULL};

/* From 10.1 on, these libraries' numbers are not the toolkit's. */
static const struct {
    const char *name, *cuda;
} irregular[] = {
    {"libcudart.so.11.0", "11"},
    {"libcublas.so.10", "10.1 or 10.2"},
    {"libcublasLt.so.10", "10.1 or 10.2"},
    {"libcufft.so.10", "10.1 to 11.8"},
    {"libcufft.so.11", "12"},
    {"libcufft.so.12", "13"},
    {"libcurand.so.10", "10.1 or later"},
    {"libcusolver.so.10", "10.1 to 11.0"},
    {"libcusolver.so.11", "11.1 to 12.9"},
    {"libcusolver.so.12", "13"},
    {"libcusparse.so.10", "10.1 or 10.2"},
    {"libcusparse.so.12", "12 or 13"},
    {"libnvrtc.so.11.2", "11.2 to 11.8"},
};

static const struct {
    int first, last; /* 104 for 1.4 */
    const char *cuda, *cudnn, *install;
} tensorflow_releases[] = {
    {100, 102, "8.0", "5", "tensorflow-gpu==1.2.1"},
    {103, 104, "8.0", "6", "tensorflow-gpu==1.4.1"},
    {105, 112, "9.0", "7", "tensorflow-gpu==1.12.0"},
    {113, 200, "10.0", "7", "tensorflow-gpu==1.15.5"},
    {201, 203, "10.1", "7", "tensorflow==2.3.4"},
    {204, 213, "11", "8", "tensorflow==2.13.1"},
    {214, 214, "11", "8", "tensorflow==2.14.1"},
    {215, 217, "12", "8", "tensorflow==2.17.1"},
    {218, 222, "12", "9", "tensorflow==2.21.0"},
};

const char *const cg_arch_variables[] = {"TORCH_CUDA_ARCH_LIST", "TCNN_CUDA_ARCHITECTURES",
                                         "CUDAARCHS", NULL};

bool cg_is_cuda_library(const char *name) {
    return cg_any(cg_starts_with, name, families);
}

cg_short_text cg_library_belongs_to(const char *name) {
    static const char *const regular[] = {
        "libcudart",    "libcublas", "libcufft.",    "libcurand", "libcusolver",
        "libcusparse.", "libnvrtc",  "libnvJitLink", "libcupti",  NULL};
    cg_short_text owner = {""};
    const char *version = strstr(name, ".so.");
    if (!version)
        return owner;
    version += strlen(".so.");
    if (cg_starts_with(name, "libcudnn") || cg_starts_with(name, "libnccl"))
        snprintf(owner.text, sizeof owner.text, "%s %ld", name[3] == 'c' ? "cuDNN" : "NCCL",
                 strtol(version, NULL, 10));
    for (size_t i = 0; i < CG_COUNT(irregular); i++)
        version = cg_equal(name, irregular[i].name) ? irregular[i].cuda : version;
    if (cg_any(cg_starts_with, name, regular))
        snprintf(owner.text, sizeof owner.text, "CUDA %s", version);
    return owner;
}

void cg_describe_missing_library(const char *name, cg_finding *finding) {
    cg_short_text owner = cg_library_belongs_to(name);
    cg_set_headline(finding, "%s could not be loaded%s%s", name,
                    owner.text[0] ? ": it is part of " : "", owner.text);
    cg_add_string(finding, "library", name);
    cg_add_string(finding, "part_of", owner.text);
}

void cg_advise_on_installed(const char *tensorflow, const cg_installed *installed,
                            cg_finding *finding) {
    char *minor;
    long release = tensorflow ? strtol(tensorflow, &minor, 10) * 100 : 0;
    release += release && *minor == '.' ? strtol(minor + 1, NULL, 10) : 0;
    const char *fitting = NULL;
    for (size_t i = 0; release && i < CG_COUNT(tensorflow_releases); i++) {
        const char *cuda = tensorflow_releases[i].cuda;
        const char *cudnn = tensorflow_releases[i].cudnn;
        if (release >= tensorflow_releases[i].first && release <= tensorflow_releases[i].last) {
            cg_add_detail(finding, "needs", "TensorFlow %s needs CUDA %s and cuDNN %s", tensorflow,
                          cuda, cudnn);
            cg_add_string(finding, "needs_cuda", cuda);
            cg_add_string(finding, "needs_cudnn", cudnn);
        } else if (cg_any_listed(cg_equal, cuda, installed->cuda) &&
                   cg_any_listed(cg_equal, cudnn, installed->cudnn)) {
            fitting = tensorflow_releases[i].install;
        }
    }
    cg_add_detail(finding, "found", "%s%s, and %s%s",
                  installed->cuda[0] ? "CUDA " : "no CUDA libraries", installed->cuda,
                  installed->cudnn[0] ? "cuDNN " : "no cuDNN", installed->cudnn);
    cg_add_string(finding, "installed_cuda", installed->cuda);
    cg_add_string(finding, "installed_cudnn", installed->cudnn);
    if (!fitting && !release)
        return;
    /* Fixes that need no root access come first. */
    cg_lines general = finding->fixes;
    finding->fixes.count = 0;
    if (release >= FIRST_TENSORFLOW_WITH_CUDA) {
        cg_add_fix(finding, "This release of TensorFlow can bring its own CUDA:");
        cg_add_fix(finding, "  pip install \"tensorflow[and-cuda]==%ld.%ld.*\"", release / 100,
                   release % 100);
        return;
    }
    if (fitting) {
        cg_add_fix(finding, "This release fits what is installed, on a Python of its time:");
        cg_add_fix(finding, "  pip install %s", fitting);
    } else {
        cg_add_fix(finding, "No release of TensorFlow fits what is installed. From 2.14 on, it can "
                            "bring its own CUDA:");
        cg_add_fix(finding, "  pip install \"tensorflow[and-cuda]\"");
    }
    for (size_t i = 0; i < general.count; i++)
        cg_add_fix(finding, "%s", general.lines[i]);
}

cg_short_text cg_arch_value(const char *variable, int gpu) {
    cg_short_text value;
    snprintf(value.text, sizeof value.text, "%d%s%d", gpu / 10,
             cg_starts_with(variable, "TORCH") ? "." : "", gpu % 10);
    return value;
}

void cg_advise_arch_variable(const char *named, int gpu, cg_finding *finding) {
    const char *variable = cg_arch_variables[!named || cg_starts_with(named, "TORCH") ? 0
                                             : cg_starts_with(named, "TCNN")          ? 1
                                                                                      : 2];
    cg_short_text value = cg_arch_value(variable, gpu ? gpu : EXAMPLE_GPU);
    if (!cg_has_evidence(finding, "variable"))
        cg_add_string(finding, "variable", variable);
    finding->fixes.count = 0;
    cg_add_fix(finding, "Name the GPU before the build, in a shell or in a Dockerfile. %s",
               gpu ? "For this machine's:"
                   : "In place of this example, put the compute capability of the GPU that will "
                     "run the code:");
    cg_add_fix(finding, "  export %s=%s", variable, value.text);
    cg_add_fix(finding, "  ENV %s=%s", variable, value.text);
    cg_add_fix(finding, "If you did set it, check its spelling, and that it is exported.");
}
