/* Start-up, the current GPU and the last error. */
#include <stdatomic.h>

#include "runtime/runtime.h"

_Thread_local int sim_per_thread_default;
static _Thread_local cudaError_t last_error;
static _Thread_local int chosen_gpu;
static atomic_int start_error, sticky_error;

const char *sim_error_name(int code);

cudaError_t sim_result(int status) {
    if (status != cudaSuccess && status != cudaErrorNotReady)
        last_error = (cudaError_t)status;
    if (status == cudaErrorAssert || status == cudaErrorIllegalAddress)
        sticky_error = status;
    return (cudaError_t)status;
}

static cudaError_t start_driver(void) {
    static atomic_bool started;
    int version;
    if (started)
        return cudaSuccess;
    if (!DRIVER(cuInit) || DRIVER(cuDriverGetVersion)(&version) ||
        version / 1000 < SIM_RUNTIME / 1000)
        start_error = cudaErrorInsufficientDriver;
    else
        start_error = (int)DRIVER(cuInit)(0);
    started = !start_error;
    return (cudaError_t)start_error;
}

/* The runtime keeps one reference to each primary context. */
static CUresult make_current(int gpu) {
    static _Atomic(CUcontext) retained[8];
    _Atomic(CUcontext) unknown_gpu = NULL; /* the driver is the one that refuses it */
    _Atomic(CUcontext) *slot = gpu >= 0 && gpu < 8 ? &retained[gpu] : &unknown_gpu;
    CUcontext context = *slot;
    CUresult status = context ? CUDA_SUCCESS : DRIVER(cuDevicePrimaryCtxRetain)(&context, gpu);
    if (status != CUDA_SUCCESS)
        return status;
    *slot = context;
    return DRIVER(cuCtxSetCurrent)(context);
}

cudaError_t sim_start(bool needs_context) {
    CUcontext context;
    TRY(start_driver());
    TRY(DRIVER(cuCtxGetCurrent)(&context));
    return needs_context && !context ? (cudaError_t)make_current(chosen_gpu) : cudaSuccess;
}

/* Whether a sticky error can be cleared is not known, so both ways are offered. */
cudaError_t cudaPeekAtLastError(void) {
    if (last_error || start_error || !sticky_error)
        return last_error ? last_error : (cudaError_t)start_error;
    const char *setting = getenv("SIMGPU_LAST_ERROR");
    return setting && strcmp(setting, "sticks") == 0 ? (cudaError_t)sticky_error : cudaSuccess;
}

cudaError_t cudaGetLastError(void) {
    cudaError_t error = cudaPeekAtLastError();
    last_error = cudaSuccess;
    return error;
}

const char *cudaGetErrorName(cudaError_t error) {
    return sim_error_name(error) ? sim_error_name(error) : "unrecognized error code";
}

const char *cudaGetErrorString(cudaError_t error) {
    switch (error) {
    case cudaSuccess:
        return "no error";
    case cudaErrorInvalidValue:
        return "invalid argument";
    case cudaErrorMemoryAllocation:
        return "out of memory";
    case cudaErrorInitializationError:
        return "initialization error";
    case cudaErrorInvalidConfiguration:
        return "invalid configuration argument";
    case cudaErrorNoDevice:
        return "no CUDA-capable device is detected";
    case cudaErrorInvalidDevice:
        return "invalid device ordinal";
    case cudaErrorNoKernelImageForDevice:
        return "no kernel image is available for execution on the device";
    case cudaErrorIllegalAddress:
        return "an illegal memory access was encountered";
    case cudaErrorAssert:
        return "device-side assert triggered";
    default:
        return cudaGetErrorName(error);
    }
}

cudaError_t cudaGetDeviceCount(int *count) {
    TRY(sim_start(false));
    return sim_result(DRIVER(cuDeviceGetCount)(count));
}

cudaError_t cudaGetDevice(int *gpu) {
    TRY(sim_start(false));
    *gpu = chosen_gpu;
    return cudaSuccess;
}

cudaError_t cudaSetDevice(int gpu) {
    TRY(sim_start(false));
    TRY(make_current(gpu));
    chosen_gpu = gpu;
    return cudaSuccess;
}

cudaError_t cudaDeviceReset(void) {
    sticky_error = cudaSuccess;
    last_error = cudaSuccess;
    FORWARD(cuDevicePrimaryCtxReset, chosen_gpu);
}

cudaError_t cudaDriverGetVersion(int *version) {
    *version = 0;
    return DRIVER(cuDriverGetVersion) ? sim_result(DRIVER(cuDriverGetVersion)(version))
                                      : cudaSuccess;
}

cudaError_t cudaRuntimeGetVersion(int *version) {
    *version = SIM_RUNTIME;
    return cudaSuccess;
}

cudaError_t cudaGetDriverEntryPointByVersion(const char *name, void **function, unsigned version,
                                             unsigned long long flags,
                                             enum cudaDriverEntryPointQueryResult *result) {
    *function = sim_driver_function(name, (int)version, flags);
    if (result)
        *result = *function ? cudaDriverEntryPointSuccess : cudaDriverEntryPointSymbolNotFound;
    return cudaSuccess;
}
