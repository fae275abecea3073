/* Probes the NVIDIA driver that a program on this machine would load. */
#pragma once

#include <limits.h>

#include "core/probe/gpu.h"

#define CG_MAX_GPUS 32

typedef struct {
    bool answered;       /* false if the probe crashed or hung */
    char path[PATH_MAX]; /* of the libcuda.so.1 that loads, with links resolved; empty if none does
                          */
    char version[32];    /* "550.54.14", or empty */
    int cuda;            /* 12040 */
    int start_error;     /* from cuInit */
    size_t gpu_count;
    cg_gpu gpus[CG_MAX_GPUS];
} cg_machine_driver;

/* Starts CUDA in a child process, for at most `limit` nanoseconds. */
void cg_probe_machine_driver(uint64_t limit, cg_machine_driver *found);

/* The first GPU's, such as 86, or 0. */
static inline int cg_first_capability(const cg_machine_driver *driver) {
    return driver->gpu_count ? driver->gpus[0].major * 10 + driver->gpus[0].minor : 0;
}
