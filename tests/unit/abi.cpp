// Holds the shim's own statement of CUDA's ABI to NVIDIA's headers. It passes by compiling.
#define __CUDA_API_VERSION_INTERNAL
#include <cstddef>
#include <cstdint>
#include <cuda.h>
#include <cuda_runtime_api.h>

#include "core/loader/cuda_abi.h"

// Declared only in nvcc's own generated code, or no longer declared.
extern "C" {
int __cudaLaunchKernel(cudaKernel_t, dim3, dim3, void **, size_t, cudaStream_t);
void **__cudaRegisterFatBinary(void *);
int __cudaGetKernel(cudaKernel_t *, const void *);
int __cudaRegisterFunction(void **, const char *, char *, const char *, int, uint3 *, uint3 *,
                           dim3 *, dim3 *, int *);
int cudaGetDeviceProperties_v2(cudaDeviceProp *, int);
int cudaThreadSynchronize();
}

// Each of NVIDIA's parameters has the size of the shim's. Only register parameters may be added.
template <typename R, typename... Theirs, typename... Ours>
constexpr bool passes_through(R (*)(Theirs...), int (*)(Ours...)) {
    const size_t theirs[] = {sizeof(Theirs)..., 0};
    const size_t ours[] = {sizeof(Ours)..., 0};
    bool fits = sizeof...(Ours) == sizeof...(Theirs) ||
                (sizeof...(Ours) > sizeof...(Theirs) && sizeof...(Ours) <= 6);
    for (size_t i = 0; fits && i < sizeof...(Theirs); i++)
        fits = theirs[i] == ours[i];
    return fits;
}

#define CHECK_ROW(symbol, per_thread, name, role, parameters, ...)         \
    static_assert(passes_through(static_cast<decltype(&name)>(nullptr),    \
                                 static_cast<int(*) parameters>(nullptr)), \
                  #name);
#define RUNTIME_ROW CHECK_ROW
#define DRIVER_ROW CHECK_ROW
#include "hooks/table.h"

#define CHECK_OWN_CALL(name, ...) CHECK_ROW(name, false, name, OTHER, (__VA_ARGS__))
CG_OWN_DRIVER_CALLS(CHECK_OWN_CALL)

#define SAME(ours, theirs) static_assert((size_t)(ours) == (size_t)(theirs), #ours)
SAME(offsetof(cg_runtime_launch_config, block), offsetof(cudaLaunchConfig_t, blockDim));
SAME(offsetof(cg_runtime_launch_config, shared_bytes),
     offsetof(cudaLaunchConfig_t, dynamicSmemBytes));
SAME(offsetof(cg_runtime_launch_config, stream), offsetof(cudaLaunchConfig_t, stream));
SAME(offsetof(cg_driver_launch_config, block), offsetof(CUlaunchConfig, blockDimX));
SAME(offsetof(cg_driver_launch_config, shared_bytes), offsetof(CUlaunchConfig, sharedMemBytes));
SAME(offsetof(cg_driver_launch_config, stream), offsetof(CUlaunchConfig, hStream));
SAME(offsetof(cg_runtime_launch_config, attributes.list), offsetof(cudaLaunchConfig_t, attrs));
SAME(offsetof(cg_runtime_launch_config, attributes.count), offsetof(cudaLaunchConfig_t, numAttrs));
SAME(offsetof(cg_driver_launch_config, attributes.list), offsetof(CUlaunchConfig, attrs));
SAME(offsetof(cg_driver_launch_config, attributes.count), offsetof(CUlaunchConfig, numAttrs));
SAME(offsetof(cg_memory_properties, location_type), offsetof(CUmemAllocationProp, location.type));
SAME(offsetof(cg_memory_properties, location_id), offsetof(CUmemAllocationProp, location.id));
SAME(CG_LOCATION_DEVICE, CU_MEM_LOCATION_TYPE_DEVICE);
SAME(sizeof(cg_launch_attribute), sizeof(cudaLaunchAttribute));
SAME(sizeof(cg_launch_attribute), sizeof(CUlaunchAttribute));
SAME(offsetof(cg_launch_attribute, cluster), offsetof(cudaLaunchAttribute, val.clusterDim));
SAME(offsetof(cg_launch_attribute, cluster), offsetof(CUlaunchAttribute, value.clusterDim));
SAME(CG_LAUNCH_CLUSTER, cudaLaunchAttributeClusterDimension);
SAME(CG_LAUNCH_CLUSTER, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION);
SAME(CG_ATTRIBUTE_MULTIPROCESSORS, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
SAME(CG_KERNEL_CLUSTER_X + 2, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH);
SAME(CG_ERROR_ALREADY_REGISTERED, CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
SAME(CG_ERROR_COOPERATIVE_TOO_LARGE, CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE);
SAME(CG_ERROR_INVALID_CLUSTER, CUDA_ERROR_INVALID_CLUSTER_SIZE);
SAME(CG_CAPTURE_MODE_RELAXED, CU_STREAM_CAPTURE_MODE_RELAXED);
SAME(CG_STREAM_NON_BLOCKING, CU_STREAM_NON_BLOCKING);
SAME(CG_COPY_ON_DEVICE, cudaMemcpyDeviceToDevice);
SAME(CG_COPY_TO_HOST, cudaMemcpyDeviceToHost);
SAME(CG_ATTRIBUTE_MAX_THREADS, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
SAME(CG_ATTRIBUTE_MAX_BLOCK_X + 2, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z);
SAME(CG_ATTRIBUTE_MAX_GRID_X + 2, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z);
SAME(CG_ATTRIBUTE_MAX_SHARED, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK);
SAME(CG_ATTRIBUTE_MAX_SHARED_OPT_IN, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
SAME(CG_ATTRIBUTE_MAX_REGISTERS, CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK);
SAME(CG_ATTRIBUTE_MAJOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
SAME(CG_ATTRIBUTE_MINOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
SAME(CG_ERROR_INVALID_VALUE, CUDA_ERROR_INVALID_VALUE);
SAME(CG_ERROR_OUT_OF_MEMORY, CUDA_ERROR_OUT_OF_MEMORY);
SAME(CG_ERROR_NOT_INITIALIZED, CUDA_ERROR_NOT_INITIALIZED);
SAME(CG_ERROR_STUB_LIBRARY, CUDA_ERROR_STUB_LIBRARY);
SAME(CG_ERROR_INSUFFICIENT_DRIVER, cudaErrorInsufficientDriver);
SAME(CG_ERROR_NO_DEVICE, CUDA_ERROR_NO_DEVICE);
SAME(CG_ERROR_INVALID_DEVICE, CUDA_ERROR_INVALID_DEVICE);
SAME(CG_ERROR_NOT_READY, CUDA_ERROR_NOT_READY);
SAME(CG_ERROR_ASSERT, CUDA_ERROR_ASSERT);
SAME(CG_ERROR_CAPTURE_INVALIDATED, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
SAME(CG_KERNEL_MAX_THREADS, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
SAME(CG_KERNEL_STATIC_SHARED, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
SAME(CG_KERNEL_REGISTERS, CU_FUNC_ATTRIBUTE_NUM_REGS);
SAME(CG_KERNEL_MAX_DYNAMIC_SHARED, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
