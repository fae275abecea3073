/* A kernel's parameters, from the .nv.info section of its machine code. Compressed code and PTX
 * are not read, and a question about them is answered as by a driver without these calls. */
#include <elf.h>

#include "driver/sim.h"

#define FATBIN_MAGIC 0xBA55ED50
#define MOST_PARAMETERS 256

enum { SASS = 2, SIZED_RECORD = 4, PARAMETER = 0x17, LARGE_PARAMETER = 0x45 };

struct kernel_parameters {
    struct kernel_parameters *next;
    char *name;
    size_t count;
    struct {
        size_t offset, size;
    } places[];
};

static uint64_t field(const char *at, size_t size) {
    uint64_t value = 0;
    memcpy(&value, at, size);
    return value;
}

static void read_kernel(CUmodule module, const char *name, const char *at, const char *end) {
    struct kernel_parameters *kernel =
        sim_allocate(sizeof *kernel + MOST_PARAMETERS * sizeof *kernel->places);
    for (; at < end; at += 4 + (at[0] == SIZED_RECORD ? field(at + 2, 2) : 0)) {
        if (at[0] != SIZED_RECORD || (at[1] != PARAMETER && at[1] != LARGE_PARAMETER))
            continue;
        size_t index = field(at + 8, 2);
        if (index >= MOST_PARAMETERS)
            sim_misuse("so many parameters are not modelled");
        kernel->places[index].offset = field(at + 10, 2);
        kernel->places[index].size =
            at[1] == PARAMETER ? field(at + 12, 4) >> 18 : field(at + 12, 2);
        kernel->count++;
    }
    kernel->name = strdup(name);
    kernel->next = module->parameters;
    module->parameters = kernel;
}

static void read_cubin(CUmodule module, const char *image) {
    Elf64_Ehdr header;
    Elf64_Shdr names;
    Elf64_Shdr section;
    memcpy(&header, image, sizeof header);
    memcpy(&names, image + header.e_shoff + header.e_shstrndx * sizeof names, sizeof names);
    for (size_t i = 0; i < header.e_shnum; i++) {
        memcpy(&section, image + header.e_shoff + i * sizeof section, sizeof section);
        const char *name = image + names.sh_offset + section.sh_name;
        const char *records = image + section.sh_offset;
        if (strncmp(name, ".nv.info.", 9) == 0)
            read_kernel(module, name + 9, records, records + section.sh_size);
    }
}

void sim_read_parameters(CUmodule module, const char *image) {
    if (memcmp(image, ELFMAG, SELFMAG) == 0)
        read_cubin(module, image);
    if (field(image, 4) != FATBIN_MAGIC)
        return;
    const char *entry = image + field(image + 6, 2);
    for (const char *end = entry + field(image + 8, 8); entry < end && !module->parameters;
         entry += field(entry + 4, 4) + field(entry + 8, 8))
        if (field(entry, 2) == SASS && memcmp(entry + field(entry + 4, 4), ELFMAG, SELFMAG) == 0)
            read_cubin(module, entry + field(entry + 4, 4));
}

static const struct kernel_parameters *parameters_of(CUfunction function) {
    const struct kernel_parameters *kernel = function->module->parameters;
    while (kernel && strcmp(kernel->name, function->name) != 0)
        kernel = kernel->next;
    return kernel;
}

void **sim_unpack_arguments(CUfunction function, void **extra) {
    static _Thread_local void *arguments[MOST_PARAMETERS];
    const struct kernel_parameters *kernel = parameters_of(function);
    if (!kernel || extra[0] != CU_LAUNCH_PARAM_BUFFER_POINTER)
        sim_misuse("these packed arguments are not modelled");
    for (size_t i = 0; i < kernel->count; i++)
        arguments[i] = (char *)extra[1] + kernel->places[i].offset;
    return arguments;
}

/* An index of SIZE_MAX asks for the count. */
static CUresult answer(CUfunction function, bool is_kernel, size_t index, size_t *offset,
                       size_t *size, const char *call) {
    ENTER();
    if (function->is_kernel != is_kernel)
        return sim_refuse(CUDA_ERROR_INVALID_HANDLE, call, "the handle is of the wrong type");
    const struct kernel_parameters *kernel = parameters_of(function);
    if (!kernel || sim_setting_is("SIMGPU_PARAMETERS", "unknown") ||
        (index == SIZE_MAX && sim_setting_is("SIMGPU_PARAMETERS", "uncounted")))
        return CUDA_ERROR_NOT_SUPPORTED;
    if (index != SIZE_MAX && index >= kernel->count)
        return sim_refuse(CUDA_ERROR_INVALID_VALUE, call, "there is no such parameter");
    *size = index == SIZE_MAX ? kernel->count : kernel->places[index].size;
    if (offset)
        *offset = kernel->places[index].offset;
    return CUDA_SUCCESS;
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *size) {
    return answer(function, false, index, offset, size, __func__);
}

CUresult cuKernelGetParamInfo(CUkernel kernel, size_t index, size_t *offset, size_t *size) {
    return answer((CUfunction)kernel, true, index, offset, size, __func__);
}

CUresult cuFuncGetParamCount(CUfunction function, size_t *count) {
    return answer(function, false, SIZE_MAX, NULL, count, __func__);
}

CUresult cuKernelGetParamCount(CUkernel kernel, size_t *count) {
    return answer((CUfunction)kernel, true, SIZE_MAX, NULL, count, __func__);
}
