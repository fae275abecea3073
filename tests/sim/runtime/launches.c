/* Kernel registration and launches. A kernel's code is loaded at its first use. */
#include <pthread.h>
#include <stdint.h>

#include "function.h"
#include "runtime/runtime.h"

#define BUCKETS 4096

typedef struct {
    const void *fatbin; /* first, because nvcc's stubs hold a pointer to it */
} image;

/* Also serves as its cudaKernel_t. */
typedef struct kernel {
    struct CUfunc_st as_driver_kernel; /* enough for cuKernelGetName */
    struct kernel *next;
    const void *host_function;
    const char *name;
    const image *code;
    CUfunction _Atomic loaded[8]; /* for each GPU */
} kernel;

static kernel *kernels[BUCKETS];
static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
static _Thread_local cudaLaunchConfig_t pushed;

void **__cudaRegisterFatBinary(void *fatbin) {
    image *registered = malloc(sizeof *registered);
    registered->fatbin = fatbin;
    return (void **)registered;
}

void __cudaRegisterFunction(void **code, const void *host_function, const char *device_function,
                            const char *name) {
    (void)device_function;
    kernel *added = malloc(sizeof *added);
    pthread_rwlock_wrlock(&lock);
    kernel **bucket = &kernels[(uintptr_t)host_function / 16 % BUCKETS];
    *added = (kernel){
        {.name = (char *)name, .is_kernel = true}, *bucket, host_function, name, (image *)code};
    *bucket = added;
    pthread_rwlock_unlock(&lock);
}

void __cudaRegisterFatBinaryEnd(void) {}
void __cudaUnregisterFatBinary(void) {}
void __cudaRegisterVar(void) {}
void __cudaRegisterTexture(void) {}

struct cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w,
                                                   enum cudaChannelFormatKind kind) {
    return (struct cudaChannelFormatDesc){x, y, z, w, kind};
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, cudaStream_t stream) {
    pushed = (cudaLaunchConfig_t){grid, block, shared, stream};
    return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared,
                                       cudaStream_t *stream) {
    *grid = pushed.gridDim;
    *block = pushed.blockDim;
    *shared = pushed.dynamicSmemBytes;
    *stream = pushed.stream;
    return cudaSuccess;
}

static kernel *find_kernel(const void *host_function) {
    pthread_rwlock_rdlock(&lock);
    kernel *found = kernels[(uintptr_t)host_function / 16 % BUCKETS];
    while (found && found->host_function != host_function)
        found = found->next;
    pthread_rwlock_unlock(&lock);
    return found;
}

cudaError_t __cudaGetKernel(kernel **found, const void *host_function) {
    *found = find_kernel(host_function);
    return *found ? cudaSuccess : sim_result(cudaErrorInvalidDeviceFunction);
}

static cudaError_t load(kernel *wanted, CUfunction *function) {
    int gpu;
    CUmodule module;
    TRY(sim_start(true));
    TRY(wanted ? cudaGetDevice(&gpu) : cudaErrorInvalidDeviceFunction);
    *function = wanted->loaded[gpu];
    if (*function)
        return cudaSuccess;
    TRY(DRIVER(cuModuleLoadData)(&module, wanted->code->fatbin));
    TRY(DRIVER(cuModuleGetFunction)(function, module, wanted->name));
    wanted->loaded[gpu] = *function;
    return cudaSuccess;
}

cudaError_t __cudaLaunchKernel(kernel *wanted, dim3 grid, dim3 block, void **arguments,
                               size_t shared, cudaStream_t stream) {
    CUfunction function = NULL;
    TRY(load(wanted, &function));
    CUresult status =
        DRIVER(cuLaunchKernel)(function, grid.x, grid.y, grid.z, block.x, block.y, block.z,
                               (unsigned)shared, sim_stream(stream), arguments, NULL);
    bool bad_size = status == CUDA_ERROR_INVALID_VALUE && shared == 0;
    return sim_result(bad_size ? cudaErrorInvalidConfiguration : (int)status);
}

cudaError_t cudaLaunchKernel(const void *function, dim3 grid, dim3 block, void **arguments,
                             size_t shared, cudaStream_t stream) {
    return __cudaLaunchKernel(find_kernel(function), grid, block, arguments, shared, stream);
}

cudaError_t cudaLaunchCooperativeKernel(const void *host_function, dim3 grid, dim3 block,
                                        void **arguments, size_t shared, cudaStream_t stream) {
    CUfunction function = NULL;
    TRY(load(find_kernel(host_function), &function));
    FORWARD(cuLaunchCooperativeKernel, function, grid.x, grid.y, grid.z, block.x, block.y, block.z,
            (unsigned)shared, sim_stream(stream), arguments);
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *host_function,
                                void **arguments) {
    CUfunction function = NULL;
    TRY(load(find_kernel(host_function), &function));
    dim3 grid = config->gridDim;
    dim3 block = config->blockDim;
    CUlaunchConfig same = {grid.x,
                           grid.y,
                           grid.z,
                           block.x,
                           block.y,
                           block.z,
                           (unsigned)config->dynamicSmemBytes,
                           sim_stream(config->stream),
                           (CUlaunchAttribute *)config->attrs,
                           config->numAttrs};
    FORWARD(cuLaunchKernelEx, &same, function, arguments, NULL);
}

cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                   const cudaGraphNode_t *after, size_t count,
                                   const struct cudaKernelNodeParams *launch) {
    CUfunction function = NULL;
    TRY(load(find_kernel(launch->func), &function));
    dim3 grid = launch->gridDim;
    dim3 block = launch->blockDim;
    CUDA_KERNEL_NODE_PARAMS same = {function,
                                    grid.x,
                                    grid.y,
                                    grid.z,
                                    block.x,
                                    block.y,
                                    block.z,
                                    launch->sharedMemBytes,
                                    launch->kernelParams};
    FORWARD(cuGraphAddKernelNode, node, graph, after, count, &same);
}

cudaError_t cudaGetFuncBySymbol(cudaFunction_t *function, const void *host_function) {
    return load(find_kernel(host_function), function);
}

cudaError_t cudaFuncGetAttributes(struct cudaFuncAttributes *out, const void *host_function) {
    CUfunction function = NULL;
    TRY(load(find_kernel(host_function), &function));
    memset(out, 0,
           offsetof(struct cudaFuncAttributes, preferredShmemCarveout)); /* all that 10.1 has */
    TRY(DRIVER(cuFuncGetAttribute)(&out->maxThreadsPerBlock,
                                   CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function));
    TRY(DRIVER(cuFuncGetAttribute)(&out->numRegs, CU_FUNC_ATTRIBUTE_NUM_REGS, function));
    TRY(DRIVER(cuFuncGetAttribute)(&out->ptxVersion, CU_FUNC_ATTRIBUTE_PTX_VERSION, function));
    out->binaryVersion = out->ptxVersion;
    return cudaSuccess;
}

cudaError_t cudaFuncSetAttribute(const void *host_function, enum cudaFuncAttribute attribute,
                                 int value) {
    CUfunction function = NULL;
    TRY(load(find_kernel(host_function), &function));
    FORWARD(cuFuncSetAttribute, function, (CUfunction_attribute)attribute, value);
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks,
                                                                   const void *host_function,
                                                                   int threads, size_t shared,
                                                                   unsigned flags) {
    (void)shared, (void)flags;
    CUfunction function = NULL;
    TRY(load(find_kernel(host_function), &function));
    *blocks = 1536 / threads;
    return cudaSuccess;
}
