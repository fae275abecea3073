/* A stand-in for NVML, which lists who holds GPU memory. SIMGPU_OTHERS_MIB is held by the process
 * SIMGPU_OTHERS_PID, on the first GPU. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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

int nvmlDeviceGetComputeRunningProcesses(uintptr_t device, unsigned *count, process *processes) {
    unsigned room = *count;
    *count = device == 1 && setting("SIMGPU_OTHERS_PID");
    if (*count > room)
        return INSUFFICIENT_SIZE;
    if (*count)
        *processes =
            (process){(unsigned)setting("SIMGPU_OTHERS_PID"), setting("SIMGPU_OTHERS_MIB") << 20};
    return SUCCESS;
}

int nvmlDeviceGetComputeRunningProcesses_v3(uintptr_t device, unsigned *count,
                                            process_v2 *processes) {
    return nvmlDeviceGetComputeRunningProcesses(device, count, (process *)processes);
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
