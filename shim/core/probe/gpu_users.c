#include "core/probe/gpu_users.h"

#include <stdlib.h>

#include "core/loader/loader.h"

#define NVML "libnvidia-ml.so.1"
#define NOT_AVAILABLE UINT64_MAX /* as on WSL2 */

/* The first version of nvmlProcessInfo_t, whose functions every driver still has. */
typedef struct {
    unsigned pid;
    uint64_t bytes;
} nvml_process;

static int largest_first(const void *left, const void *right) {
    size_t a = ((const struct cg_gpu_user *)left)->bytes;
    size_t b = ((const struct cg_gpu_user *)right)->bytes;
    return (a < b) - (a > b);
}

static void list_users(const cg_module *nvml, const char *bus, cg_arena *arena,
                       cg_gpu_users *found) {
    int (*find_device)(const char *, void **) =
        cg_module_symbol(nvml, "nvmlDeviceGetHandleByPciBusId_v2", NULL);
    int (*list)(void *, unsigned *, nvml_process *) =
        cg_module_symbol(nvml, "nvmlDeviceGetComputeRunningProcesses", NULL);
    int (*get_name)(unsigned, char *, unsigned) =
        cg_module_symbol(nvml, "nvmlSystemGetProcessName", NULL);
    void *device;
    nvml_process processes[CG_MAX_GPU_USERS];
    unsigned count = CG_MAX_GPU_USERS;
    if (!find_device || !list || find_device(bus, &device) != 0 ||
        list(device, &count, processes) != 0)
        return;
    for (unsigned i = 0; i < count; i++) {
        char name[256] = "";
        size_t bytes = processes[i].bytes == NOT_AVAILABLE ? 0 : processes[i].bytes;
        bool named = get_name && get_name(processes[i].pid, name, sizeof name - 1) == 0;
        found->users[i] = (struct cg_gpu_user){(int)processes[i].pid,
                                               named ? cg_arena_copy(arena, name) : NULL, bytes};
    }
    found->known = true;
    found->count = count;
    qsort(found->users, count, sizeof *found->users, largest_first);
}

void cg_probe_gpu_users(const char *bus, cg_arena *arena, cg_gpu_users *found) {
    cg_module nvml;
    if (!bus[0] || !cg_load_library(NVML, &nvml))
        return;
    /* nvmlInit and nvmlShutdown are reference-counted, so the program's own use is not affected. */
    int (*start)(void) = cg_module_symbol(&nvml, "nvmlInit_v2", NULL);
    int (*stop)(void) = cg_module_symbol(&nvml, "nvmlShutdown", NULL);
    if (!start || !stop || start() != 0)
        return;
    list_users(&nvml, bus, arena, found);
    stop();
}
