// Faults whose line inside the kernel only a core dump shows. The simulator takes each kernel that
// has store_one in its name to store through its first argument.
#include "device_lines.cuh"
#include "scenario.cuh"

__device__ __forceinline__ void put_square(int *target, int value) {
    put(target, value * value); // call: put
}

__global__ void store_one_inlined(int *target) {
    put_square(target, min(threadIdx.x, 7u) + blockIdx.x); // call: put_square
}

__device__ __noinline__ void put_apart(int *target, int value) {
    *target = value; // store: put_apart
}

__global__ void store_one_called(int *target) {
    put_apart(target, threadIdx.x); // call: put_apart
}

static int inlined() {
    int *good = on_device({0});
    store_one_inlined<<<1, 32>>>(good);
    cudaDeviceSynchronize();
    cudaMemsetAsync(good, 0, sizeof *good);
    store_one_inlined<<<dim3(4, 2), dim3(16, 4)>>>(WILD); // guilty: inlined
    store_one<<<1, 1>>>(good);
    return finish();
}

static int called() {
    store_one_called<<<2, 32>>>(WILD); // guilty: called
    return finish();
}

static int misaligned() {
    store_one<<<1, 1>>>((int *)((char *)on_device({0, 0}) + 1)); // guilty: misaligned
    return finish();
}

static int assertion() {
    check_positive<<<1, 1>>>(on_device({-1}), 1); // guilty: assertion
    return finish();
}

static int two_lines() {
    int *good = on_device({0});
    store_one_inlined<<<1, 32>>>(WILD); // guilty: two_lines
    store_one<<<1, 1>>>(good);
    store_one_inlined<<<1, 32>>>(good); // innocent: two_lines
    return finish();
}

static int graph() {
    int *good = on_device({0});
    cudaStream_t stream = new_stream();
    cudaGraph_t captured;
    cudaGraphExec_t executable;
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    store_one<<<1, 1, 0, stream>>>(good);
    store_one_inlined<<<1, 32, 0, stream>>>(WILD);
    cudaStreamEndCapture(stream, &captured);
    cudaGraphInstantiate(&executable, captured, 0);
    cudaGraphLaunch(executable, stream); // guilty: graph
    return finish();
}

static int healthy() {
    store_one_inlined<<<1, 32>>>(on_device({0}));
    return finish();
}

int main(int argc, char **argv) {
    static const scenario all[] = {
        {"inlined", inlined},     {"called", called},       {"misaligned", misaligned},
        {"assertion", assertion}, {"two_lines", two_lines}, {"graph", graph},
        {"healthy", healthy},
    };
    return run_scenario(all, argc, argv);
}
