// Linked with dumps.cu, so that one cubin has two line tables.
#include "device_lines.cuh"

__device__ __forceinline__ void put_next(int *target, int value) {
    put(target, value + 1);
}

__global__ void second_unit(int *target) {
    put_next(target, threadIdx.x);
}

// The linker drops a kernel that no host code launches.
void launch_second_unit(int *target) {
    second_unit<<<1, 1>>>(target);
}
