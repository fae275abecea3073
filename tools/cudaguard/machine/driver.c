#include "machine/driver.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/base/files.h"
#include "machine/child.h"

static void query_driver(cg_machine_driver *found) {
    cg_module module;
    if (!dlopen("libcuda.so.1", RTLD_NOW) || !cg_find_driver(&module))
        return;
    if (!realpath(module.path, found->path))
        snprintf(found->path, sizeof found->path, "%s", module.path);
    const cg_driver *driver = cg_refresh_driver(&(cg_driver){0});
    int (*start)(unsigned) = cg_module_symbol(&module, "cuInit", NULL);
    int count = 0;
    if (!CG_DRIVER_OK(driver, cuDriverGetVersion, &found->cuda))
        found->cuda = 0;
    found->start_error = start ? start(0) : CUDA_ERROR_STUB_LIBRARY;
    if (!found->start_error && (!CG_DRIVER_OK(driver, cuDeviceGetCount, &count) || count == 0))
        found->start_error = CUDA_ERROR_NO_DEVICE;
    for (int i = 0; i < count && i < CG_MAX_GPUS; i++)
        found->gpus[found->gpu_count++] = cg_probe_gpu(driver, i);
}

static void probe(const void *unused) {
    (void)unused;
    static cg_machine_driver found = {.answered = true};
    query_driver(&found);
    cg_write_all(CG_ANSWER_DESCRIPTOR, (const char *)&found, sizeof found);
}

/* The library's own file name has it, but for WSL2's. The kernel module's is the next best. */
static void find_version(cg_machine_driver *found) {
    const char *name = cg_base_name(found->path);
    if (cg_starts_with(name, "libcuda.so.") &&
        strspn(name + strlen("libcuda.so."), "0123456789") >= 3) {
        snprintf(found->version, sizeof found->version, "%s", name + strlen("libcuda.so."));
        return;
    }
    FILE *module = fopen("/sys/module/nvidia/version", "re");
    if (module && fgets(found->version, sizeof found->version, module))
        found->version[strcspn(found->version, "\n")] = '\0';
    if (module)
        fclose(module);
}

void cg_probe_machine_driver(uint64_t limit, cg_machine_driver *found) {
    cg_child child = cg_run_probe(probe, NULL, limit);
    memset(found, 0, sizeof *found);
    if (child.answer.data && child.answer.length == sizeof *found)
        memcpy(found, child.answer.data, sizeof *found);
    cg_free_child(&child);
    find_version(found);
}
