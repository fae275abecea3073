#include "core/probe/gpu.h"

#define FIRST_MAJOR_WITH_CLUSTERS 9

int cg_current_gpu(const cg_driver *driver) {
    int ordinal;
    return cg_current_context(driver) && CG_DRIVER_OK(driver, cuCtxGetDevice, &ordinal) ? ordinal
                                                                                        : -1;
}

static int attribute(const cg_driver *driver, int which, int ordinal) {
    int value;
    return CG_DRIVER_OK(driver, cuDeviceGetAttribute, &value, which, ordinal) ? value : 0;
}

cg_gpu cg_probe_gpu(const cg_driver *driver, int ordinal) {
    int count;
    if (ordinal < 0)
        ordinal = cg_current_gpu(driver);
    if (ordinal < 0 && CG_DRIVER_OK(driver, cuDeviceGetCount, &count) && count == 1)
        ordinal = 0;
    cg_gpu gpu = {.known = true, .ordinal = ordinal};
    if (ordinal < 0 ||
        !CG_DRIVER_OK(driver, cuDeviceGetName, gpu.name, sizeof gpu.name - 1, ordinal))
        return (cg_gpu){0};

    if (!CG_DRIVER_OK(driver, cuDeviceTotalMem_v2, &gpu.total_memory, ordinal))
        gpu.total_memory = 0;
    if (!CG_DRIVER_OK(driver, cuDeviceGetPCIBusId, gpu.bus, sizeof gpu.bus - 1, ordinal))
        gpu.bus[0] = '\0';
    gpu.multiprocessors = attribute(driver, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, ordinal);
    gpu.major = attribute(driver, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, ordinal);
    gpu.minor = attribute(driver, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, ordinal);
    gpu.max_threads = attribute(driver, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, ordinal);
    gpu.max_shared = attribute(driver, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, ordinal);
    gpu.max_shared_opt_in =
        attribute(driver, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, ordinal);
    gpu.max_registers = attribute(driver, CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK, ordinal);
    gpu.reaches_host_memory =
        attribute(driver, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS, ordinal) != 0;
    for (int axis = 0; axis < 3; axis++) {
        gpu.max_block[axis] =
            attribute(driver, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X + axis, ordinal);
        gpu.max_grid[axis] = attribute(driver, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X + axis, ordinal);
    }
    return gpu;
}

typedef struct {
    const cg_driver *driver;
    const void *handle;
    cg_handle_kind kind;
    int ordinal;
} kernel;

static int kernel_attribute(kernel *asked, int which) {
    const cg_driver *driver = asked->driver;
    int value = 0;
    if (asked->kind != CG_KERNEL_HANDLE &&
        CG_DRIVER_OK(driver, cuFuncGetAttribute, &value, which, (CUfunction)asked->handle))
        asked->kind = CG_FUNCTION_HANDLE;
    else if (asked->kind != CG_FUNCTION_HANDLE &&
             CG_DRIVER_OK(driver, cuKernelGetAttribute, &value, which, (CUkernel)asked->handle,
                          asked->ordinal))
        asked->kind = CG_KERNEL_HANDLE;
    return value;
}

cg_kernel_limits cg_probe_kernel(const cg_driver *driver, const void *function, cg_handle_kind kind,
                                 int ordinal) {
    cg_kernel_limits limits = {0};
    if (!function)
        return limits;
    kernel *asked = &(kernel){driver, function, kind, ordinal};
    limits.max_threads = kernel_attribute(asked, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    limits.registers = kernel_attribute(asked, CU_FUNC_ATTRIBUTE_NUM_REGS);
    limits.static_shared = kernel_attribute(asked, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
    limits.max_dynamic_shared =
        kernel_attribute(asked, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
    if (attribute(driver, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, ordinal) >=
        FIRST_MAJOR_WITH_CLUSTERS) {
        limits.cluster.x =
            (unsigned)kernel_attribute(asked, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH);
        limits.cluster.y =
            (unsigned)kernel_attribute(asked, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT);
        limits.cluster.z =
            (unsigned)kernel_attribute(asked, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH);
    }
    return limits;
}
