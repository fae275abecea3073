/* Facts about the GPU and the driver, from the driver itself. Nothing here starts CUDA or creates
 * a context. Whatever the driver does not answer stays zero. */
#pragma once

#include "core/loader/driver.h"

typedef struct {
    bool known;
    int ordinal;
    char name[128];
    char bus[32];
    int major, minor, multiprocessors;
    size_t total_memory;
    int max_threads, max_block[3], max_grid[3];
    int max_shared, max_shared_opt_in, max_registers;
    bool reaches_host_memory; /* that is not pinned, through HMM or ATS */
} cg_gpu;

/* Describes the GPU of the calling thread's context. A lost context may refuse to say which that
 * is, so `ordinal` is what was learnt earlier, or -1. */
cg_gpu cg_probe_gpu(const cg_driver *driver, int ordinal);

/* The GPU of the calling thread's context, or -1. */
int cg_current_gpu(const cg_driver *driver);

/* A launch takes either kind of handle. Other calls refuse the wrong one, and log an error. */
typedef enum { CG_UNKNOWN_HANDLE, CG_FUNCTION_HANDLE, CG_KERNEL_HANDLE } cg_handle_kind;

/* What one kernel needs, and so allows. */
typedef struct {
    int max_threads, registers;
    int static_shared, max_dynamic_shared;
    dim3 cluster;                  /* that it was compiled for */
    int blocks_per_multiprocessor; /* of the size that was launched */
} cg_kernel_limits;

/* `function` is a driver's handle, or NULL. */
cg_kernel_limits cg_probe_kernel(const cg_driver *driver, const void *function, cg_handle_kind kind,
                                 int ordinal);
