// In a file of its own, so that an inlined function and its caller are in different files.
#pragma once

__device__ __forceinline__ void put(int *target, int value) {
    *target = value; // store: put
}
