#include "probe/gpu.h"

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
    gpu.major = attribute(driver, CG_ATTRIBUTE_MAJOR, ordinal);
    gpu.minor = attribute(driver, CG_ATTRIBUTE_MINOR, ordinal);
    gpu.max_threads = attribute(driver, CG_ATTRIBUTE_MAX_THREADS, ordinal);
    gpu.max_shared = attribute(driver, CG_ATTRIBUTE_MAX_SHARED, ordinal);
    gpu.max_shared_opt_in = attribute(driver, CG_ATTRIBUTE_MAX_SHARED_OPT_IN, ordinal);
    gpu.max_registers = attribute(driver, CG_ATTRIBUTE_MAX_REGISTERS, ordinal);
    for (int axis = 0; axis < 3; axis++) {
        gpu.max_block[axis] = attribute(driver, CG_ATTRIBUTE_MAX_BLOCK_X + axis, ordinal);
        gpu.max_grid[axis] = attribute(driver, CG_ATTRIBUTE_MAX_GRID_X + axis, ordinal);
    }
    return gpu;
}

static int kernel_attribute(const cg_driver *driver, int which, const void *function, int ordinal) {
    int value;
    return function &&
                   (CG_DRIVER_OK(driver, cuFuncGetAttribute, &value, which, function) ||
                    CG_DRIVER_OK(driver, cuKernelGetAttribute, &value, which, function, ordinal))
               ? value
               : 0;
}

cg_kernel_limits cg_probe_kernel(const cg_driver *driver, const void *function, int ordinal) {
    return (cg_kernel_limits){
        .max_threads = kernel_attribute(driver, CG_KERNEL_MAX_THREADS, function, ordinal),
        .registers = kernel_attribute(driver, CG_KERNEL_REGISTERS, function, ordinal),
        .static_shared = kernel_attribute(driver, CG_KERNEL_STATIC_SHARED, function, ordinal),
        .max_dynamic_shared =
            kernel_attribute(driver, CG_KERNEL_MAX_DYNAMIC_SHARED, function, ordinal)};
}
