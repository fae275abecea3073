/* Loading code: whether an image can run on the GPU, by CUDA's rules. */
#include <elf.h>

#include "driver/dump.h"

#define FATBIN_MAGIC 0xBA55ED50
#define WRAPPER_MAGIC 0x466243B1

enum { PTX = 1, SASS = 2 };

static uint64_t field(const char *at, size_t size) {
    uint64_t value = 0;
    memcpy(&value, at, size);
    return value;
}

static CUresult judge(int kind, int architecture, uint64_t flags, int ptx_version) {
    int gpu = sim_current->major * 10 + sim_current->minor;
    bool exact_only = flags & 0x100000;
    bool family_only = kind == SASS || flags & 0x200000;
    if (architecture > gpu || (exact_only && architecture != gpu) ||
        (family_only && architecture / 10 != gpu / 10))
        return CUDA_ERROR_NO_BINARY_FOR_GPU;
    /* CUDA 13.2 brought PTX 9.2. */
    int newest_ptx = (sim_driver_version / 1000 - 4) * 10 + sim_driver_version % 1000 / 10;
    return kind == PTX && ptx_version > newest_ptx ? CUDA_ERROR_UNSUPPORTED_PTX_VERSION
                                                   : CUDA_SUCCESS;
}

static CUresult judge_fatbin(const char *image, CUmodule module) {
    CUresult best = CUDA_ERROR_NO_BINARY_FOR_GPU;
    const char *entry = image + field(image + 6, 2);
    for (const char *end = entry + field(image + 8, 8); entry < end && best != CUDA_SUCCESS;
         entry += field(entry + 4, 4) + field(entry + 8, 8)) {
        CUresult status =
            judge((int)field(entry, 2), (int)field(entry + 28, 4), field(entry + 40, 8),
                  (int)(field(entry + 26, 2) * 10 + field(entry + 24, 2)));
        best = status == CUDA_ERROR_NO_BINARY_FOR_GPU ? best : status;
        if (status == CUDA_SUCCESS && field(entry, 2) == SASS)
            sim_keep_cubin(module, entry + field(entry + 4, 4));
    }
    return best;
}

static CUresult judge_ptx(const char *text) {
    const char *version = strstr(text, ".version ");
    const char *target = strstr(text, ".target sm_");
    if (!version || !target)
        return CUDA_ERROR_INVALID_IMAGE;
    return judge(PTX, (int)strtol(target + 11, NULL, 10), 0,
                 (version[9] - '0') * 10 + version[11] - '0');
}

static CUresult load_cubin(const char *image, CUmodule module) {
    Elf64_Ehdr header;
    memcpy(&header, image, sizeof header);
    const char *message = memmem(image, header.e_shoff, "index out of bounds", 19);
    module->bounds_message = message ? strdup(message) : NULL;
    unsigned flags = header.e_ident[EI_ABIVERSION] >= 8 ? header.e_flags >> 8 : header.e_flags;
    TRY(judge(SASS, (int)(flags & 0xff), 0, 0));
    sim_keep_cubin(module, image);
    return CUDA_SUCCESS;
}

/* Which call reports an image that cannot run depends on lazy loading, and is not known. */
CUresult cuModuleLoadData(CUmodule *loaded, const void *data) {
    ENTER();
    const char *image = data;
    if (field(image, 4) == WRAPPER_MAGIC)
        image = (const char *)field(image + 8, 8);
    CUmodule module = sim_allocate(sizeof *module);
    CUresult problem = field(image, 4) == FATBIN_MAGIC       ? judge_fatbin(image, module)
                       : memcmp(image, ELFMAG, SELFMAG) == 0 ? load_cubin(image, module)
                                                             : judge_ptx(image);
    /* A build for another GPU has also been seen to give error 500. */
    if (problem == CUDA_ERROR_NO_BINARY_FOR_GPU)
        problem = (CUresult)sim_setting_number("SIMGPU_IMAGE_ERROR", problem);
    module->problem = problem;
    if (problem && !getenv("SIMGPU_IMAGE_ERROR_AT")) {
        free(module->bounds_message);
        free(module);
        return problem;
    }
    sim_read_parameters(module, image);
    *loaded = module;
    return CUDA_SUCCESS;
}

CUresult cuModuleLoad(CUmodule *module, const char *path) {
    FILE *file = fopen(path, "rb");
    if (!file)
        return CUDA_ERROR_FILE_NOT_FOUND;
    fseek(file, 0, SEEK_END);
    size_t size = (size_t)ftell(file);
    fseek(file, 0, SEEK_SET);
    char *image = sim_allocate(size + 16);
    CUresult status = fread(image, 1, size, file) == size ? cuModuleLoadData(module, image)
                                                          : CUDA_ERROR_INVALID_IMAGE;
    fclose(file);
    free(image);
    return status;
}

static CUfunction free_functions;

/* The handles of its functions come back at once. */
CUresult cuModuleUnload(CUmodule module) {
    LOCKED();
    if (!module)
        return CUDA_ERROR_INVALID_HANDLE;
    while (module->functions) {
        CUfunction function = module->functions;
        module->functions = function->next;
        function->next = free_functions;
        free_functions = function;
    }
    return CUDA_SUCCESS;
}

static CUfunction add_function(struct CUfunc_st wanted) {
    CUfunction function = free_functions ? free_functions : sim_allocate(sizeof *function);
    free_functions = function->next;
    *function = wanted;
    function->next = wanted.module->functions;
    return wanted.module->functions = function;
}

static CUresult check_kind(CUfunction function, bool is_kernel, const char *call) {
    if (function->is_kernel == is_kernel)
        return CUDA_SUCCESS;
    return sim_refuse(CUDA_ERROR_INVALID_HANDLE, call,
                      is_kernel
                          ? "kernel is of wrong type, expected CUkernel and received CUfunction"
                          : "Cannot pass CUkernel handle to this API");
}

static const kernel_model *model_for(const char *name, const kernel_model *models) {
    for (; models->name; models++)
        if (strstr(name, models->name))
            return models;
    return NULL;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
    ENTER();
    if (sim_setting_is("SIMGPU_IMAGE_ERROR_AT", "function"))
        TRY(module->problem);
    const kernel_model *model = model_for(name, sim_program_kernels);
    *function = add_function((struct CUfunc_st){
        strdup(name), module, model ? model : model_for(name, sim_pytorch_kernels), 49152,
        65536 / (int)sim_setting_number("SIMGPU_REGISTERS", 64)});
    return CUDA_SUCCESS;
}

CUresult cuModuleEnumerateFunctions(CUfunction *functions, unsigned count, CUmodule module) {
    /* The simulator does not read machine code, so it takes every module to hold just this one. */
    return count == 1 ? cuModuleGetFunction(functions, module, "_Z9store_onePi")
                      : CUDA_ERROR_INVALID_VALUE;
}

static CUresult get_name(const char **name, CUfunction function, bool is_kernel, const char *call) {
    LOCKED();
    TRY(sim_answerable());
    TRY(check_kind(function, is_kernel, call));
    *name = function->name;
    return CUDA_SUCCESS;
}

CUresult cuFuncGetName(const char **name, CUfunction function) {
    return get_name(name, function, false, __func__);
}

CUresult cuKernelGetName(const char **name, CUkernel kernel) {
    return get_name(name, (CUfunction)kernel, true, __func__);
}

static CUresult get_attribute(int *value, CUfunction_attribute attribute, CUfunction function,
                              bool is_kernel, const char *call) {
    ENTER();
    TRY(check_kind(function, is_kernel, call));
    TRY(function->module->problem);
    int architecture = sim_current->major * 10 + sim_current->minor;
    *value = attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? function->max_threads
             : attribute == CU_FUNC_ATTRIBUTE_NUM_REGS            ? 65536 / function->max_threads
             : attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES ? function->max_shared
             : attribute == CU_FUNC_ATTRIBUTE_PTX_VERSION ||
                     attribute == CU_FUNC_ATTRIBUTE_BINARY_VERSION
                 ? architecture
                 : 0;
    return CUDA_SUCCESS;
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function) {
    return get_attribute(value, attribute, function, false, __func__);
}

CUresult cuKernelGetAttribute(int *value, CUfunction_attribute attribute, CUkernel kernel,
                              CUdevice device) {
    (void)device;
    return get_attribute(value, attribute, (CUfunction)kernel, true, __func__);
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
    ENTER();
    if (attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
        function->max_shared = value;
    return CUDA_SUCCESS;
}

CUresult cuFuncSetCacheConfig(CUfunction function, CUfunc_cache config) {
    (void)function, (void)config;
    return CUDA_SUCCESS;
}

/* A library is a module here. */
CUresult cuLibraryLoadFromFile(CUlibrary *library, const char *path, CUjit_option *jit,
                               void **jit_values, unsigned jit_count, CUlibraryOption *options,
                               void **values, unsigned count) {
    if (jit || jit_values || jit_count || options || values || count)
        sim_misuse("library options are not modelled");
    return cuModuleLoad((CUmodule *)library, path);
}

CUresult cuLibraryLoadData(CUlibrary *library, const void *code, CUjit_option *jit,
                           void **jit_values, unsigned jit_count, CUlibraryOption *options,
                           void **values, unsigned count) {
    if (jit || jit_values || jit_count || options || values || count)
        sim_misuse("library options are not modelled");
    return cuModuleLoadData((CUmodule *)library, code);
}

CUresult cuLibraryGetKernel(CUkernel *kernel, CUlibrary library, const char *name) {
    TRY(cuModuleGetFunction((CUfunction *)kernel, (CUmodule)library, name));
    ((CUfunction)*kernel)->is_kernel = true;
    return CUDA_SUCCESS;
}

CUresult cuKernelGetFunction(CUfunction *function, CUkernel kernel) {
    ENTER();
    TRY(check_kind((CUfunction)kernel, true, __func__));
    *function = add_function(*(CUfunction)kernel);
    (*function)->is_kernel = false;
    return CUDA_SUCCESS;
}
