// Real kernels, so that the scenarios also run on a real GPU. The simulator models them by name.
#pragma once

#include <cassert>

__global__ void check_positive(const int *values, int count) {
    int i = threadIdx.x;
    if (i < count)
        assert(values[i] > 0);
}

__device__ __noinline__ void require_positive(int value) {
    assert(value > 0);
}

__global__ void check_in_helper(const int *values, int count) {
    if (threadIdx.x < count)
        require_positive(values[threadIdx.x]);
}

__global__ void store_one(int *target) {
    *target = 1;
}

__global__ void store_later(int *target, int milliseconds) {
    unsigned long long start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    while (now - start < milliseconds * 1000000ULL);
    *target = 1;
}

__device__ void meet(volatile int *mine, volatile int *theirs) {
    *mine = 1;
    __threadfence_system();
    while (!*theirs) {
    }
}

__global__ void handshake(int *mine, int *theirs) {
    meet(mine, theirs);
}

__global__ void ncclDevKernel_handshake(int *mine, int *theirs) {
    meet(mine, theirs);
}
