// What the scenario programs share. Each runs the scenario that its first argument names, and marks
// the line that a report must name with "guilty: SCENARIO".
#pragma once

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "kernels.cuh"

#define WILD ((int *)0x7000)

struct scenario {
    const char *name;
    int (*run)();
};

static int *on_device(std::vector<int> values) {
    int *copy = nullptr;
    cudaMalloc(&copy, values.size() * sizeof(int));
    cudaMemcpy(copy, values.data(), values.size() * sizeof(int), cudaMemcpyHostToDevice);
    return copy;
}

static cudaStream_t new_stream(unsigned flags = cudaStreamNonBlocking) {
    cudaStream_t stream = nullptr;
    cudaStreamCreateWithFlags(&stream, flags);
    return stream;
}

static void show(const char *what, cudaError_t status) {
    printf("%s: %s\n", what, cudaGetErrorName(status));
    fflush(stdout);
}

static int finish() {
    show("finish", cudaDeviceSynchronize());
    return 0;
}

template <size_t N> static int run_scenario(const scenario (&all)[N], int argc, char **argv) {
    for (const scenario &one : all)
        if (argc > 1 && strcmp(argv[1], one.name) == 0)
            return one.run();
    fprintf(stderr, "no such scenario\n");
    return 64;
}
