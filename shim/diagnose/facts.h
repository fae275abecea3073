/* What is known about a failure. Zero and NULL mean "not known". */
#pragma once

#include "diagnose/assertion.h"
#include "probe/driver_log.h"
#include "probe/gpu.h"

typedef struct {
    bool known;
    cg_dim3 grid, block;
    size_t shared_bytes;
} cg_launch_shape;

typedef struct {
    bool is_host; /* pinned host memory was asked for */
    size_t requested;
    size_t free, total; /* both known if `total` is */
} cg_memory_facts;

typedef struct {
    int code;
    bool driver_layer;
    const char *api;
    const char *kernel; /* demangled */
    bool in_python;
    cg_gpu gpu;
    cg_driver_log log;

    cg_assertion assertion;
    cg_launch_shape shape; /* of a launch that was refused */
    cg_memory_facts memory;

    bool at_start;      /* the call was one that starts CUDA */
    bool forked;        /* this process is a fork of one that had started CUDA */
    bool driver_absent; /* no driver library was ever loaded */
    const char *driver_path;
    int driver_version;  /* 12040 for CUDA 12.4 */
    const char *runtime; /* its soname */
    const char *visible_devices;
    int gpu_count;
    bool has_ordinal;
    int ordinal; /* the GPU that was asked for */
} cg_facts;
