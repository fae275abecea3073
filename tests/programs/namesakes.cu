// A kernel asserts in a device function, which has the name of another, healthy kernel.
#include <cassert>

namespace limits {
__device__ void check(int n) {
    assert(n < 10);
}
} // namespace limits

__global__ void update(int n) {
    limits::check(n);
}

__global__ void check(int) {}

int main() {
    update<<<1, 1>>>(10); // guilty
    check<<<1, 1>>>(1);
    return cudaDeviceSynchronize() != cudaSuccess;
}
