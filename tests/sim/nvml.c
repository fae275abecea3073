/* A stand-in for NVML, which lists who holds GPU memory. SIMGPU_OTHERS_MIB is held by the process
 * SIMGPU_OTHERS_PID, on the first GPU. SIMGPU_NVML is "host-pids" as in a container, or "no-sizes"
 * as on WSL2. */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "driver_client.h"

enum { SUCCESS = 0, NOT_SUPPORTED = 3, NOT_FOUND = 6, INSUFFICIENT_SIZE = 7 };

typedef struct {
    unsigned pid;
    uint64_t bytes;
} process;

typedef struct {
    process basic;
    unsigned gpu_instance, compute_instance;
} process_v2;

static unsigned long setting(const char *variable) {
    const char *value = getenv(variable);
    return value ? strtoul(value, NULL, 10) : 0;
}

int nvmlInit_v2(void) {
    return SUCCESS;
}

int nvmlShutdown(void) {
    return SUCCESS;
}

int nvmlSystemGetCudaDriverVersion_v2(int *version) {
    *version = 13020;
    return SUCCESS;
}

/* PyTorch falls back to the runtime when NVML cannot count. */
int nvmlInit(void) {
    return NOT_SUPPORTED;
}

int nvmlDeviceGetHandleByPciBusId_v2(const char *id, uintptr_t *device) {
    *device = strchr(id, ':') ? strtoul(strchr(id, ':') + 1, NULL, 16) : 0;
    return *device ? SUCCESS : NOT_FOUND;
}

/* Returns false if this process has no context there. */
static bool find_own_bytes(int gpu, uint64_t *bytes) {
    unsigned flags;
    int active = 0;
    CUcontext before;
    CUcontext primary;
    size_t available = 0;
    size_t total = 0;
    if (DRIVER(cuDevicePrimaryCtxGetState)(gpu, &flags, &active) || !active)
        return false;
    DRIVER(cuCtxGetCurrent)(&before);
    DRIVER(cuDevicePrimaryCtxRetain)(&primary, gpu);
    DRIVER(cuCtxSetCurrent)(primary);
    DRIVER(cuMemGetInfo)(&available, &total);
    DRIVER(cuCtxSetCurrent)(before);
    DRIVER(cuDevicePrimaryCtxRelease)(gpu);
    *bytes = total ? total - available - (setting("SIMGPU_OTHERS_MIB") << 20) : 0;
    return true;
}

static bool is_like(const char *platform) {
    const char *value = getenv("SIMGPU_NVML");
    return value && strcmp(value, platform) == 0;
}

static int list(uintptr_t device, unsigned *count, char *entries, size_t entry_size) {
    process all[2];
    unsigned room = *count;
    uint64_t own;
    *count = 0;
    if (device == 1 && setting("SIMGPU_OTHERS_PID"))
        all[(*count)++] =
            (process){(unsigned)setting("SIMGPU_OTHERS_PID"), setting("SIMGPU_OTHERS_MIB") << 20};
    if (find_own_bytes((int)device - 1, &own))
        all[(*count)++] = (process){(unsigned)getpid() + (is_like("host-pids") ? 1000000 : 0), own};
    if (*count > room)
        return INSUFFICIENT_SIZE;
    for (unsigned i = 0; i < *count; i++) {
        all[i].bytes = is_like("no-sizes") ? UINT64_MAX : all[i].bytes;
        memcpy(entries + i * entry_size, &all[i], sizeof all[i]);
    }
    return SUCCESS;
}

int nvmlDeviceGetComputeRunningProcesses(uintptr_t device, unsigned *count, process *processes) {
    return list(device, count, (char *)processes, sizeof *processes);
}

int nvmlDeviceGetComputeRunningProcesses_v3(uintptr_t device, unsigned *count,
                                            process_v2 *processes) {
    return list(device, count, (char *)processes, sizeof *processes);
}

int nvmlSystemGetProcessName(unsigned pid, char *name, unsigned size) {
    if (pid != setting("SIMGPU_OTHERS_PID"))
        return NOT_FOUND;
    snprintf(name, size, "/usr/bin/other-job");
    return SUCCESS;
}

int nvmlDeviceGetNvLinkRemoteDeviceType(void) {
    return NOT_SUPPORTED;
}

int nvmlDeviceGetNvLinkRemotePciInfo_v2(void) {
    return NOT_SUPPORTED;
}

int nvmlDeviceGetGpuFabricInfoV(void) {
    return NOT_SUPPORTED;
}
