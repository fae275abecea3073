/* A tiny runtime or driver that says which copy it is, and whether the shim called it. */
#include <dlfcn.h>
#include <link.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

/* Not dladdr, which would hide a change to dlerror(). */
static int is_shim_at(struct dl_phdr_info *module, size_t size, void *address) {
    (void)size;
    for (int i = 0; strstr(module->dlpi_name, "libcudaguard") && i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        if ((uintptr_t)address - module->dlpi_addr - segment->p_vaddr < segment->p_memsz)
            return 1;
    }
    return 0;
}

static int answer(int *out, void *caller) {
    if (dl_iterate_phdr(is_shim_at, caller))
        fprintf(stderr, "hooked %d\n", COPY);
    *out = COPY;
    return 0;
}

#if defined(RUNTIME) || defined(INTERPOSER)
int cudaGetDeviceCount(int *count) {
    return answer(count, __builtin_return_address(0));
}
#endif

#ifdef RUNTIME
const char *cudaGetErrorString(int error) {
    return error ? "error" : "no error";
}

/* Its parameters differ between CUDA 12 and 13, so it must never be hooked. */
int cudaMemAdvise(int *out) {
    return answer(out, __builtin_return_address(0));
}
#endif

#ifdef DRIVER
int cuDeviceGet(int *device, int ordinal) {
#ifdef INNER_DRIVER /* as on WSL2 */
    int (*inner)(int *, int) = dlsym(dlopen(INNER_DRIVER, RTLD_NOW), "cuDeviceGet");
    answer(device, __builtin_return_address(0));
    return inner(device, ordinal) != 0; /* no tail call, which would hide this caller */
#else
    return answer(device, __builtin_return_address(0)) + ordinal;
#endif
}

int cudnnCreate(int *out) {
    return answer(out, __builtin_return_address(0));
}
#endif
