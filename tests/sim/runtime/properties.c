/* cudaDeviceProp, whose layout differs between CUDA 10, 11, 12 and 13. */
#include "runtime/runtime.h"

#if SIM_RUNTIME >= 13000
typedef struct cudaDeviceProp properties;
#else
/* As far as the last member that is filled in. 11 and 12 only add members after that. */
typedef struct {
    char name[256], uuid[16], luid[8];
    unsigned luidDeviceNodeMask;
    size_t totalGlobalMem, sharedMemPerBlock;
    int regsPerBlock, warpSize;
    size_t memPitch;
    int maxThreadsPerBlock, maxThreadsDim[3], maxGridSize[3], clockRate;
    size_t totalConstMem;
    int major, minor;
    size_t textureAlignment, texturePitchAlignment;
    int deviceOverlap, multiProcessorCount, kernelExecTimeoutEnabled, integrated, canMapHostMemory;
    int computeMode, textureLimits[26], surfaceLimits[14];
    size_t surfaceAlignment;
    int concurrentKernels, ECCEnabled, pciBusID, pciDeviceID, pciDomainID, tccDriver;
    int asyncEngineCount, unifiedAddressing, memoryClockRate, memoryBusWidth, l2CacheSize;
#if SIM_RUNTIME >= 11000
    int persistingL2CacheMaxSize;
#endif
    int maxThreadsPerMultiProcessor, streamPrioritiesSupported, globalL1CacheSupported;
    int localL1CacheSupported;
    size_t sharedMemPerMultiprocessor;
    int regsPerMultiprocessor;
} properties;
#endif

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attribute, int gpu) {
    TRY(sim_start(false));
    return sim_result(DRIVER(cuDeviceGetAttribute)(value, (CUdevice_attribute)attribute, gpu));
}

static int ask(enum cudaDeviceAttr attribute, int gpu) {
    int value = 0;
    cudaDeviceGetAttribute(&value, attribute, gpu);
    return value;
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *out, int gpu) {
    properties *all = memset(out, 0, sizeof(properties));
    TRY(sim_start(false));
    TRY(DRIVER(cuDeviceGetName)(all->name, sizeof all->name, gpu));
    TRY(DRIVER(cuDeviceTotalMem)(&all->totalGlobalMem, gpu));
    all->major = ask(cudaDevAttrComputeCapabilityMajor, gpu);
    all->minor = ask(cudaDevAttrComputeCapabilityMinor, gpu);
    all->sharedMemPerBlock = (size_t)ask(cudaDevAttrMaxSharedMemoryPerBlock, gpu);
    all->sharedMemPerMultiprocessor = (size_t)ask(cudaDevAttrMaxSharedMemoryPerMultiprocessor, gpu);
    all->regsPerBlock = ask(cudaDevAttrMaxRegistersPerBlock, gpu);
    all->regsPerMultiprocessor = ask(cudaDevAttrMaxRegistersPerMultiprocessor, gpu);
    all->warpSize = ask(cudaDevAttrWarpSize, gpu);
    all->maxThreadsPerBlock = ask(cudaDevAttrMaxThreadsPerBlock, gpu);
    all->maxThreadsPerMultiProcessor = ask(cudaDevAttrMaxThreadsPerMultiProcessor, gpu);
    all->multiProcessorCount = ask(cudaDevAttrMultiProcessorCount, gpu);
    all->l2CacheSize = ask(cudaDevAttrL2CacheSize, gpu);
    all->memoryBusWidth = ask(cudaDevAttrGlobalMemoryBusWidth, gpu);
    all->pciBusID = ask(cudaDevAttrPciBusId, gpu);
    all->unifiedAddressing = 1;
    for (int axis = 0; axis < 3; axis++) {
        all->maxThreadsDim[axis] = ask(cudaDevAttrMaxBlockDimX + axis, gpu);
        all->maxGridSize[axis] = ask(cudaDevAttrMaxGridDimX + axis, gpu);
    }
#if SIM_RUNTIME >= 13000
    all->sharedMemPerBlockOptin = (size_t)ask(cudaDevAttrMaxSharedMemoryPerBlockOptin, gpu);
    all->maxBlocksPerMultiProcessor = ask(cudaDevAttrMaxBlocksPerMultiprocessor, gpu);
#endif
    return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties_v2(struct cudaDeviceProp *out, int gpu) {
    return cudaGetDeviceProperties(out, gpu);
}

cudaError_t cudaDeviceGetPCIBusId(char *id, int size, int gpu) {
    FORWARD(cuDeviceGetPCIBusId, id, size, gpu);
}

cudaError_t cudaDeviceCanAccessPeer(int *can, int gpu, int peer) {
    *can = 0;
    return gpu == peer ? sim_result(cudaErrorInvalidDevice) : cudaSuccess;
}

cudaError_t cudaDeviceGetStreamPriorityRange(int *least, int *greatest) {
    *least = 0;
    *greatest = -5;
    return cudaSuccess;
}
