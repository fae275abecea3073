// The program of tools/demo: a bad value in one kernel, and the blame on a later line.
#include <cstdio>

#include "kernels.cuh"

int main() {
    int sizes[] = {4, 8, -1, 16};
    int *on_gpu;
    cudaMalloc(&on_gpu, sizeof sizes);
    cudaMemcpy(on_gpu, sizes, sizeof sizes, cudaMemcpyHostToDevice);

    store_one<<<1, 1>>>(on_gpu);
    check_positive<<<1, 32>>>(on_gpu, 4);
    store_one<<<1, 1>>>(on_gpu);

    cudaError_t status = cudaMemcpy(sizes, on_gpu, sizeof sizes, cudaMemcpyDeviceToHost);
    if (status != cudaSuccess)
        fprintf(stderr, "demo.cu:%d: cudaMemcpy: %s\n", __LINE__ - 2, cudaGetErrorString(status));
    return status != cudaSuccess;
}
