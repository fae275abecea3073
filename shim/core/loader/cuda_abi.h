/* The few CUDA types and numbers that the shim needs. They have been fixed since CUDA 10.1, and
 * stating them here lets cudaguard build with no toolkit. A test holds them to NVIDIA's headers. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
    unsigned x, y, z;
} cg_dim3;

/* CUlaunchAttribute and cudaLaunchAttribute. */
typedef struct {
    int id;
    union {
        cg_dim3 cluster;
        uint64_t padding[8];
    };
} cg_launch_attribute;

typedef struct {
    const cg_launch_attribute *list;
    unsigned count;
} cg_launch_attributes;

/* cudaLaunchConfig_t. */
typedef struct {
    cg_dim3 grid, block;
    size_t shared_bytes;
    void *stream;
    cg_launch_attributes attributes;
} cg_runtime_launch_config;

/* CUlaunchConfig. */
typedef struct {
    cg_dim3 grid, block;
    unsigned shared_bytes;
    void *stream;
    cg_launch_attributes attributes;
} cg_driver_launch_config;

/* How CUmemAllocationProp begins. */
typedef struct {
    int type, handle_types;
    int location_type, location_id;
} cg_memory_properties;

#define CG_STREAM_LEGACY ((void *)1)
#define CG_STREAM_PER_THREAD ((void *)2)

enum {
    CG_CAPTURE_MODE_RELAXED = 2,
    CG_STREAM_NON_BLOCKING = 1,
    CG_COPY_TO_HOST = 2,
    CG_COPY_ON_DEVICE = 3
};

enum { CG_LAUNCH_CLUSTER = 4, CG_LOCATION_DEVICE = 1 };

enum {
    CG_ATTRIBUTE_MAX_THREADS = 1,
    CG_ATTRIBUTE_MAX_BLOCK_X = 2, /* then y and z */
    CG_ATTRIBUTE_MAX_GRID_X = 5,  /* then y and z */
    CG_ATTRIBUTE_MAX_SHARED = 8,
    CG_ATTRIBUTE_MAX_REGISTERS = 12,
    CG_ATTRIBUTE_MULTIPROCESSORS = 16,
    CG_ATTRIBUTE_MAJOR = 75,
    CG_ATTRIBUTE_MINOR = 76,
    CG_ATTRIBUTE_MAX_SHARED_OPT_IN = 97,
};

enum {
    CG_KERNEL_MAX_THREADS = 0,
    CG_KERNEL_STATIC_SHARED = 1,
    CG_KERNEL_REGISTERS = 4,
    CG_KERNEL_MAX_DYNAMIC_SHARED = 8,
    CG_KERNEL_CLUSTER_X = 11, /* then y and z */
};

/* The runtime and the driver share these numbers. */
enum {
    CG_SUCCESS = 0,
    CG_ERROR_INVALID_VALUE = 1,
    CG_ERROR_OUT_OF_MEMORY = 2,
    CG_ERROR_NOT_INITIALIZED = 3,
    CG_ERROR_STUB_LIBRARY = 34,
    CG_ERROR_INSUFFICIENT_DRIVER = 35,
    CG_ERROR_NO_DEVICE = 100,
    CG_ERROR_INVALID_DEVICE = 101,
    CG_ERROR_NOT_READY = 600,
    CG_ERROR_ASSERT = 710,
    CG_ERROR_ALREADY_REGISTERED = 712,
    CG_ERROR_COOPERATIVE_TOO_LARGE = 720,
    CG_ERROR_CAPTURE_INVALIDATED = 901,
    CG_ERROR_INVALID_CLUSTER = 912,
};

/* cudaExtent. */
typedef struct {
    size_t width, height, depth;
} cg_extent;

/* The driver functions that the shim itself calls. */
#define CG_OWN_DRIVER_CALLS(X)                                                                     \
    X(cuCtxFromGreenCtx, void **context, void *green)                                              \
    X(cuCtxGetCurrent, void **context)                                                             \
    X(cuCtxGetDevice, int *device)                                                                 \
    X(cuCtxSetCurrent, void *context)                                                              \
    X(cuDeviceGetAttribute, int *value, int attribute, int device)                                 \
    X(cuDeviceGetCount, int *count)                                                                \
    X(cuDeviceGetName, char *name, int size, int device)                                           \
    X(cuDeviceGetPCIBusId, char *id, int size, int device)                                         \
    X(cuDevicePrimaryCtxGetState, int device, unsigned *flags, int *active)                        \
    X(cuDeviceTotalMem_v2, size_t *bytes, int device)                                              \
    X(cuDriverGetVersion, int *version)                                                            \
    X(cuEventSynchronize, void *event)                                                             \
    X(cuFuncGetAttribute, int *value, int attribute, const void *function)                         \
    X(cuFuncGetName, const char **name, const void *function)                                      \
    X(cuGraphGetNodes, void *graph, void **nodes, size_t *count)                                   \
    X(cuKernelGetAttribute, int *value, int attribute, const void *kernel, int device)             \
    X(cuKernelGetName, const char **name, const void *kernel)                                      \
    X(cuLogsDumpToMemory, unsigned *position, char *buffer, size_t *size, unsigned flags)          \
    X(cuMemGetInfo_v2, size_t *free, size_t *total)                                                \
    X(cuMemHostRegister_v2, void *memory, size_t size, unsigned flags)                             \
    X(cuMemcpyDtoHAsync_v2, void *to, const void *from, size_t size, void *stream)                 \
    X(cuOccupancyMaxActiveBlocksPerMultiprocessor, int *blocks, const void *function, int threads, \
      size_t shared)                                                                               \
    X(cuStreamGetCaptureInfo, void *stream, int *status, uint64_t *id)                             \
    X(cuStreamGetCtx, void *stream, void **context)                                                \
    X(cuStreamGetFlags, void *stream, unsigned *flags)                                             \
    X(cuStreamIsCapturing, void *stream, int *status)                                              \
    X(cuStreamQuery, void *stream)                                                                 \
    X(cuStreamSynchronize, void *stream)                                                           \
    X(cuThreadExchangeStreamCaptureMode, int *mode)
