/* Launches. A kernel does nothing, unless it is modelled or SIMGPU_FAULT names it. */
#include "driver/sim.h"

/* SIMGPU_FAULT is "part of a name:error code", for kernels whose arguments cannot be read. */
static int injected_fault(CUfunction function) {
    static const char *setting;
    static bool was_read;
    if (!was_read)
        setting = getenv("SIMGPU_FAULT");
    was_read = true;
    const char *colon = setting ? strrchr(setting, ':') : NULL;
    if (!colon ||
        !memmem(function->name, strlen(function->name), setting, (size_t)(colon - setting)))
        return 0;
    return (int)strtol(colon + 1, NULL, 10);
}

static int run_injected_fault(work *item) {
    const char *message = item->function->module->bounds_message;
    if (item->values[0] == CUDA_ERROR_ASSERT && message)
        return sim_fail_assertion(item, "kernel.py:40: unknown", message, 0);
    return (int)item->values[0];
}

static CUresult check_shape(CUfunction function, const CUlaunchConfig *shape) {
    uint64_t threads = (uint64_t)shape->blockDimX * shape->blockDimY * shape->blockDimZ;
    if (threads == 0 || threads > 1024 || shape->blockDimZ > 64)
        return sim_refuse(CUDA_ERROR_INVALID_VALUE, "cuLaunchKernel",
                          "the block size is out of range");
    if (!shape->gridDimX || !shape->gridDimY || !shape->gridDimZ || shape->gridDimX > INT32_MAX ||
        shape->gridDimY > 65535 || shape->gridDimZ > 65535)
        return sim_refuse(CUDA_ERROR_INVALID_VALUE, "cuLaunchKernel",
                          "the grid size is out of range");
    if (shape->sharedMemBytes > (unsigned)function->max_shared)
        return sim_refuse(CUDA_ERROR_INVALID_VALUE, "cuLaunchKernel", "too much shared memory");
    return threads > (uint64_t)function->max_threads ? CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES
                                                     : CUDA_SUCCESS;
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction function, int threads,
                                                     size_t shared) {
    (void)function, (void)shared;
    *blocks = THREADS_PER_MULTIPROCESSOR / threads < 16 ? THREADS_PER_MULTIPROCESSOR / threads : 16;
    return CUDA_SUCCESS;
}

static CUresult check_attribute(CUfunction function, const CUlaunchConfig *shape,
                                const CUlaunchAttribute *attribute) {
    if (attribute->id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE && attribute->value.cooperative) {
        int each;
        cuOccupancyMaxActiveBlocksPerMultiprocessor(
            &each, function, (int)(shape->blockDimX * shape->blockDimY * shape->blockDimZ), 0);
        if ((uint64_t)shape->gridDimX * shape->gridDimY * shape->gridDimZ >
            (uint64_t)each * MULTIPROCESSORS)
            return CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE;
    }
    if (attribute->id != CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
        return CUDA_SUCCESS;
    unsigned x = attribute->value.clusterDim.x;
    unsigned y = attribute->value.clusterDim.y;
    unsigned z = attribute->value.clusterDim.z;
    bool fits = x && y && z && x * y * z <= 8 && shape->gridDimX % x == 0 &&
                shape->gridDimY % y == 0 && shape->gridDimZ % z == 0;
    return fits ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CLUSTER_SIZE;
}

CUresult sim_new_launch(const CUlaunchConfig *config, CUfunction function, void **arguments,
                        work **made) {
    static long duration = -1;
    static bool prints_names;
    if (duration < 0) {
        duration = sim_setting_number("SIMGPU_KERNEL_MICROSECONDS", 20) * 1000;
        prints_names = sim_setting_is("SIMGPU_PRINT_LAUNCHES", "1");
    }
    if (!function || !config)
        return CUDA_ERROR_INVALID_HANDLE;
    if (prints_names)
        fprintf(stderr, "simulated GPU: launch of %s\n", function->name);
    TRY(function->module->problem);
    TRY(check_shape(function, config));
    for (unsigned i = 0; i < config->numAttrs; i++)
        TRY(check_attribute(function, config, &config->attrs[i]));

    work *item = *made = sim_new_work(NULL, 0);
    item->function = function;
    item->shape = *config;
    item->size = config->gridDimX;
    item->ready_at = duration ? sim_now() + (uint64_t)duration : 0;
    if (injected_fault(function)) {
        item->values[0] = injected_fault(function);
        item->run = run_injected_fault;
    } else if (function->model && arguments) {
        function->model->read_arguments(item, arguments);
        item->run = function->model->run;
    }
    return CUDA_SUCCESS;
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **arguments,
                          void **extra) {
    ENTER();
    if (extra && arguments)
        return CUDA_ERROR_INVALID_VALUE;
    if (extra && function && function->model)
        arguments = sim_unpack_arguments(function, extra);
    work *item;
    TRY(sim_new_launch(config, function, arguments, &item));
    TRY(sim_submit(sim_stream(config->hStream), item));
    return sim_finish_launch(sim_stream(config->hStream));
}

CUresult cuLaunchKernel(CUfunction function, unsigned gx, unsigned gy, unsigned gz, unsigned bx,
                        unsigned by, unsigned bz, unsigned shared, CUstream stream,
                        void **arguments, void **extra) {
    return cuLaunchKernelEx(&(CUlaunchConfig){gx, gy, gz, bx, by, bz, shared, stream}, function,
                            arguments, extra);
}

CUresult cuLaunchCooperativeKernel(CUfunction function, unsigned gx, unsigned gy, unsigned gz,
                                   unsigned bx, unsigned by, unsigned bz, unsigned shared,
                                   CUstream stream, void **arguments) {
    CUlaunchAttribute cooperative = {CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};
    return cuLaunchKernelEx(
        &(CUlaunchConfig){gx, gy, gz, bx, by, bz, shared, stream, &cooperative, 1}, function,
        arguments, NULL);
}
