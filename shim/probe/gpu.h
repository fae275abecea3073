/* Facts about the GPU and the driver, from the driver itself. Nothing here starts CUDA or creates
 * a context. Whatever the driver does not answer stays zero. */
#pragma once

#include "real/driver.h"

typedef struct {
    bool known;
    int ordinal;
    char name[128];
    int major, minor;
    size_t total_memory;
    int max_threads, max_block[3], max_grid[3];
    int max_shared, max_shared_opt_in, max_registers;
} cg_gpu;

/* Describes the GPU of the calling thread's context. A lost context may refuse to say which that
 * is, so `ordinal` is what was learnt earlier, or -1. */
cg_gpu cg_probe_gpu(const cg_driver *driver, int ordinal);

/* The GPU of the calling thread's context, or -1. */
int cg_current_gpu(const cg_driver *driver);

/* What one kernel needs, and so allows. */
typedef struct {
    int max_threads, registers;
    int static_shared, max_dynamic_shared;
} cg_kernel_limits;

/* `function` is a driver's handle of either kind, or NULL. */
cg_kernel_limits cg_probe_kernel(const cg_driver *driver, const void *function, int ordinal);
