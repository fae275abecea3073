/* Registers and launches a kernel as nvcc's stubs do, for C programs that must link a runtime or a
 * sanitizer that nvcc cannot. These run on the simulated GPU only. */
#pragma once

#include <cuda_runtime_api.h>

void **__cudaRegisterFatBinary(const void *image);
void __cudaRegisterFunction(void **image, const void *host_function, const char *device_function,
                            const char *name, int, void *, void *, void *, void *, void *);

#define WILD ((int *)0x7000)

static const char store_one[] = "_Z9store_onePi";

static inline void register_kernel(const char *name) {
    void **image = __cudaRegisterFatBinary(".version 6.0\n.target sm_30\n");
    __cudaRegisterFunction(image, name, name, name, -1, NULL, NULL, NULL, NULL, NULL);
}

#define LAUNCH(kernel, threads, target, stream)                                                    \
    cudaLaunchKernel(kernel, (dim3){1, 1, 1}, (dim3){threads, 1, 1}, (void *[]){&(int *){target}}, \
                     0, stream)
