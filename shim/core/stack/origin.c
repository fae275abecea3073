#include "core/stack/origin.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/report/names.h"

static const char *const framework_packages[] = {
    "cuda",        "cupy",   "cupy_backends", "cupyx",           "functorch", "jax",
    "jax_plugins", "jaxlib", "numba",         "numba_cuda",      "numpy",     "nvidia",
    "paddle",      "pycuda", "tensorflow",    "tensorflow_core", "torch",     "triton",
    NULL};

static const char *const library_packages[] = {"accelerate",
                                               "apex",
                                               "deepspeed",
                                               "diffusers",
                                               "fastai",
                                               "flax",
                                               "ignite",
                                               "keras",
                                               "lightning",
                                               "lightning_fabric",
                                               "lightning_utilities",
                                               "mmengine",
                                               "peft",
                                               "pytorch_lightning",
                                               "sentence_transformers",
                                               "timm",
                                               "torchaudio",
                                               "torchmetrics",
                                               "torchvision",
                                               "transformers",
                                               "trl",
                                               "vllm",
                                               NULL};

static const char *const runtime_packages[] = {"IPython",   "_pytest",   "cffi",   "debugpy",
                                               "ipykernel", "pluggy",    "pytest", "tornado",
                                               "tqdm",      "traitlets", NULL};

static const char *const generated_python[] = {"/torchinductor_", "/.triton/", "/inductor_cache/",
                                               "/__autograph_generated_file", NULL};

/* Code that a person typed, although it has no file. */
static const char *const typed_code[] = {"<stdin",   "<ipython-input", "<python-input",
                                         "<console", "<cell",          NULL};

static const char *const runtime_modules[] = {"ld-linux",   "libasan.",   "libc-",     "libc.so",
                                              "libcuda.so", "libcudart",  "libffi",    "libgcc_s",
                                              "libgomp",    "libpthread", "libpython", "libstdc++",
                                              "libtsan.",   "python2",    "python3",   NULL};

static const char *const framework_modules[] = {
    "libc10",         "libcaffe2",     "libcublas",   "libcudnn",  "libcufft",   "libcurand",
    "libcusolver",    "libcusparse",   "libcutensor", "libnccl",   "libnvinfer", "libnvshmem",
    "libonnxruntime", "libtensorflow", "libtorch.",   "libtorch_", NULL};

static const char *const runtime_sources[] = {
    "/usr/include/",   "/include/c++/",  "/include/crt/",      "/include/cuda_",
    "/include/cuda/",  "/include/cccl/", "/include/pybind11/", "/thrust/system/",
    "/thrust/detail/", "/cub/device/",   "/cub/detail/",       "/cub/util_",
    "tmpxft_",         ".cudafe1.",      "/sysdeps/",          NULL};

static const char *const framework_sources[] = {"/include/ATen/", "/include/c10/",
                                                "/include/torch/", "/include/cutlass/", NULL};

static const char *const launch_stubs[] = {"__device_stub_", "__wrapper__device_stub_", NULL};

/* What a static runtime and the C library add to the program's own module. */
static const char *const runtime_prefixes[] = {"__cuda", "libcudart_static_", "cudart::", "__libc_",
                                               "std::",  "pybind11::",        NULL};
static const char *const runtime_verbs[] = {
    "cudaDevice", "cudaEvent",  "cudaFree", "cudaFunc", "cudaGet",       "cudaGraph",  "cudaHost",
    "cudaLaunch", "cudaMalloc", "cudaMem",  "cudaPeek", "cudaSetDevice", "cudaStream", NULL};

static bool is_package(const char *folder, size_t length) {
    char marker[PATH_MAX];
    snprintf(marker, sizeof marker, "%.*s/__init__.py", (int)length, folder);
    return access(marker, F_OK) == 0;
}

/* The top-level package of a file, installed or in a checkout. Empty if it has none. */
static cg_name package_of(const char *path) {
    const char *start = cg_path_in_packages(path);
    const char *end = start ? NULL : strrchr(path, '/');
    while (end && end > path && is_package(path, (size_t)(end - path))) {
        end = memrchr(path, '/', (size_t)(end - path));
        start = end ? end + 1 : path;
    }
    cg_name package = {""};
    if (start)
        snprintf(package.text, sizeof package.text, "%.*s", (int)strcspn(start, "/."), start);
    return package;
}

static bool is_under_path(const char *path, const char *entry) {
    return strchr(entry, '/') && cg_contains(path, entry);
}

static bool is_standard_library(const char *path) {
    return !cg_path_in_packages(path) &&
           (cg_contains(path, "/lib/python3") || cg_contains(path, "/lib64/python3"));
}

static cg_origin origin_by_package(const char *path, const char *extra) {
    if (is_standard_library(path))
        return CG_RUNTIME_CODE;
    cg_name package = package_of(path);
    if (cg_any(cg_equal, package.text, framework_packages))
        return CG_FRAMEWORK_CODE;
    if (cg_any(cg_equal, package.text, runtime_packages))
        return CG_RUNTIME_CODE;
    if (cg_any(cg_equal, package.text, library_packages) ||
        cg_any_listed(cg_equal, package.text, extra) || cg_any_listed(is_under_path, path, extra))
        return CG_LIBRARY_CODE;
    return CG_USER_CODE;
}

cg_origin cg_python_origin(const char *file, const char *extra) {
    if (!file)
        return CG_RUNTIME_CODE;
    if (file[0] == '<')
        return cg_any(cg_starts_with, file, typed_code) ? CG_USER_CODE : CG_RUNTIME_CODE;
    const char *cache = getenv("TORCHINDUCTOR_CACHE_DIR");
    bool in_cache = cache && *cache && cg_starts_with(file, cache) &&
                    strlen(cg_base_name(file)) > 50; /* named by a hash */
    if (in_cache || cg_any(cg_contains, file, generated_python))
        return CG_RUNTIME_CODE;
    return origin_by_package(file, extra);
}

cg_origin cg_module_origin(const char *module, const char *extra) {
    const char *name = cg_base_name(module);
    if (!name || cg_equal(name, "python") || cg_any(cg_starts_with, name, runtime_modules) ||
        cg_any(cg_contains, module, generated_python) ||
        cg_starts_with(name, "__triton_launcher") || cg_starts_with(name, "cuda_utils.cpython"))
        return CG_RUNTIME_CODE;
    if (cg_any(cg_starts_with, name, framework_modules))
        return CG_FRAMEWORK_CODE;
    return cg_any_listed(cg_equal, name, extra) ? CG_LIBRARY_CODE
                                                : origin_by_package(module, extra);
}

bool cg_is_launch_stub(const char *function) {
    return cg_any(cg_contains, function, launch_stubs);
}

cg_origin cg_native_origin(const cg_frame *frame, const char *extra) {
    cg_name function = cg_qualified_name(frame->function);
    if (cg_is_launch_stub(frame->function) || cg_equal(function.text, "_start") ||
        cg_any(cg_starts_with, function.text, runtime_prefixes) ||
        cg_any(cg_contains, frame->file, runtime_sources) ||
        (!frame->file && cg_any(cg_starts_with, function.text, runtime_verbs)))
        return CG_RUNTIME_CODE;
    cg_origin origin = cg_module_origin(frame->module, extra);
    if (origin != CG_USER_CODE)
        return origin;
    if (cg_any(cg_contains, frame->file, framework_sources) ||
        cg_starts_with(function.text, "thrust::") || cg_starts_with(function.text, "cub::"))
        return CG_FRAMEWORK_CODE;
    return cg_any_listed(is_under_path, frame->file, extra) ? CG_LIBRARY_CODE : CG_USER_CODE;
}
