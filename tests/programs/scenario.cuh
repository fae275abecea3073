// What the scenario programs share. Each runs the scenario that its first argument names, and marks
// the line that a report must name with "guilty: SCENARIO".
#pragma once

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda.h>
#include <dlfcn.h>
#include <vector>

#include "kernels.cuh"

#define WILD ((int *)0x7000)

// Found at run time, so that a program also links where there is no driver. The name is expanded
// first, since cuda.h defines many as those of their latest versions.
#define QUOTED(text) #text
#define DRIVER(name) ((decltype(name) *)dlsym(dlopen("libcuda.so.1", RTLD_NOW), QUOTED(name)))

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

// Loading a kernel lazily can wait for the running ones.
template <typename... Kernels> static void load(Kernels... kernels) {
    cudaFuncAttributes attributes;
    (cudaFuncGetAttributes(&attributes, kernels), ...);
}

static void show(const char *what, const char *answer) {
    printf("%s: %s\n", what, answer);
    fflush(stdout);
}

static void show(const char *what, cudaError_t status) {
    show(what, cudaGetErrorName(status));
}

static void show(const char *what, CUresult status) {
    const char *name = "unknown";
    DRIVER(cuGetErrorName)(status, &name);
    show(what, name);
}

// Device memory that can be unmapped with no wait, unlike cudaMalloc's.
constexpr size_t MAPPING_SIZE = 2 << 20;

static int *new_mapping(CUmemAccess_flags access = CU_MEM_ACCESS_FLAGS_PROT_READWRITE) {
    int gpu = 0;
    cudaFree(nullptr);
    cudaGetDevice(&gpu);
    CUmemAllocationProp properties = {CU_MEM_ALLOCATION_TYPE_PINNED};
    properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, gpu};
    CUmemAccessDesc rights = {properties.location, access};
    CUmemGenericAllocationHandle memory = 0;
    CUdeviceptr address = 0;
    DRIVER(cuMemCreate)(&memory, MAPPING_SIZE, &properties, 0);
    DRIVER(cuMemAddressReserve)(&address, MAPPING_SIZE, 0, 0, 0);
    DRIVER(cuMemMap)(address, MAPPING_SIZE, 0, memory, 0);
    DRIVER(cuMemSetAccess)(address, MAPPING_SIZE, &rights, 1);
    DRIVER(cuMemRelease)(memory);
    return (int *)address;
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
