/* Launches one kernel of a cubin with a wild pointer. Usage: launch-cubin CUBIN KERNEL */
#include <cuda.h>

int main(int argc, char **argv) {
    CUcontext context;
    CUmodule module;
    CUfunction kernel;
    CUdeviceptr wild = 0x7000;
    void *arguments[] = {&wild};
    if (argc != 3 || cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) ||
        cuCtxSetCurrent(context) || cuModuleLoad(&module, argv[1]) ||
        cuModuleGetFunction(&kernel, module, argv[2]))
        return 64;
    cuLaunchKernel(kernel, 3, 1, 1, 40, 1, 1, 0, NULL, arguments, NULL); /* guilty */
    return cuCtxSynchronize() != CUDA_SUCCESS;
}
