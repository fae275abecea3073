// Memory, handles and contexts that end while their work or their faults live on.
#include <string>

#include "scenario.cuh"

static int fill_of_read_only_memory() {
    int *target = on_device({0}), *read_only = new_mapping(CU_MEM_ACCESS_FLAGS_PROT_READ);
    load(store_one);
    cudaMemsetAsync(read_only, 0, MAPPING_SIZE); // guilty: fill
    store_one<<<1, 1>>>(target);                 // innocent: fill
    return finish();
}

static int copy_to_read_only_memory() {
    int *target = on_device({0}), *read_only = new_mapping(CU_MEM_ACCESS_FLAGS_PROT_READ), *pinned;
    cudaMallocHost(&pinned, MAPPING_SIZE);
    load(store_one);
    cudaMemcpyAsync(read_only, pinned, MAPPING_SIZE, cudaMemcpyHostToDevice); // guilty: copy
    store_one<<<1, 1>>>(target);                                              // innocent: copy
    return finish();
}

static int assertion_beside_copy() {
    int *values = on_device({0, 0});
    cudaMemsetAsync(values + 1, 0, sizeof *values);
    check_in_helper<<<1, 32>>>(values, 1); // guilty: beside-copy
    return finish();
}

template <typename Launch> static cudaGraph_t capture(cudaStream_t stream, Launch launch) {
    cudaGraph_t graph;
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    launch();
    cudaStreamEndCapture(stream, &graph);
    return graph;
}

static cudaGraphExec_t instantiate(cudaGraph_t graph) {
    cudaGraphExec_t executable;
    cudaGraphInstantiate(&executable, graph, 0);
    return executable;
}

static void add_check(cudaGraph_t graph, int *values) {
    int count = 1;
    void *arguments[] = {&values, &count};
    cudaGraphNode_t node;
    cudaKernelNodeParams launch = {(void *)check_positive, 1, 32, 0, arguments};
    cudaGraphAddKernelNode(&node, graph, nullptr, 0, &launch);
}

// The graph that asserts is not the one that was captured under its handle.
template <bool is_new> static int graph_with_other_nodes() {
    int *values = on_device({0, 1});
    cudaStream_t stream = new_stream();
    load(store_later, check_positive);
    cudaGraph_t graph = capture(stream, [&] { store_one<<<1, 1, 0, stream>>>(values + 1); });
    if (is_new) {
        cudaGraphDestroy(graph);
        cudaGraphCreate(&graph, 0);
    }
    add_check(graph, values);
    cudaGraphExec_t executable = instantiate(graph);
    store_later<<<1, 1, 0, stream>>>(values + 1, 300);
    check_positive<<<1, 32, 0, stream>>>(values + 1, 1);
    cudaGraphLaunch(executable, stream); // guilty: other-nodes
    return finish();
}

static int executable_destroyed_while_running() {
    int *values = on_device({0, 1});
    cudaStream_t stream = new_stream();
    load(store_later, store_one, check_positive);
    cudaGraph_t bad = capture(stream, [&] { check_positive<<<1, 32, 0, stream>>>(values, 1); });
    cudaGraph_t good = capture(stream, [&] { store_one<<<1, 1, 0, stream>>>(values + 1); });
    cudaGraphExec_t executable = instantiate(bad);
    store_later<<<1, 1, 0, stream>>>(values + 1, 300);
    check_positive<<<1, 32, 0, stream>>>(values + 1, 1);
    cudaGraphLaunch(executable, stream); // guilty: destroyed-executable
    cudaGraphExecDestroy(executable);
    instantiate(good);
    return finish();
}

static std::string one_kernel(const char *name) {
    return std::string(".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry ") + name +
           "(.param .u64 p) { .reg .u64 a; ld.param.u64 a, [p]; st.u32 [a], 1; ret; }\n";
}

static void launch(CUfunction function, int *target, unsigned threads = 1) {
    void *arguments[] = {&target};
    DRIVER(cuLaunchKernel)(function, 1, 1, 1, threads, 1, 1, 0, nullptr, arguments, nullptr);
}

static int function_of_unloaded_module() {
    int *target = on_device({0});
    CUmodule module;
    CUfunction function;
    DRIVER(cuModuleLoadData)(&module, one_kernel("innocent").c_str());
    DRIVER(cuModuleGetFunction)(&function, module, "innocent");
    launch(function, target);
    cudaDeviceSynchronize();
    DRIVER(cuModuleUnload)(module);
    DRIVER(cuModuleLoadData)(&module, one_kernel("_Z9store_onePi").c_str());
    DRIVER(cuModuleEnumerateFunctions)(&function, 1, module);
    launch(function, WILD);
    return finish();
}

// The driver's log must hold nothing but the program's own mistake.
static int kernel_handle_and_log() {
    int *target = on_device({0});
    CUlibrary library;
    CUkernel kernel;
    DRIVER(cuLibraryLoadData)(&library, one_kernel("plain").c_str(), nullptr, nullptr, 0, nullptr,
                              nullptr, 0);
    DRIVER(cuLibraryGetKernel)(&kernel, library, "plain");
    launch((CUfunction)kernel, target);
    launch((CUfunction)kernel, target, 2048);
    std::string log(25600, 0);
    size_t size = log.size() - 1;
    DRIVER(cuLogsDumpToMemory)(nullptr, log.data(), &size, 0);
    int entries = 0;
    for (size_t at = 0; (at = log.find("Returning", at + 1)) != log.npos;)
        entries++;
    printf("entries: %d\n", entries);
    return 0;
}

static void first_fault() {
    store_one<<<1, 1>>>(WILD); // guilty: first
    show("first", cudaDeviceSynchronize());
}

static int second_fault() {
    store_one<<<1, 1>>>(WILD); // guilty: second
    return finish();
}

static int fault_after_reset() {
    first_fault();
    cudaDeviceReset();
    return second_fault();
}

static int fault_after_driver_reset() {
    first_fault();
    DRIVER(cuDevicePrimaryCtxReset)(0);
    return second_fault();
}

static int fault_after_release() {
    CUcontext context;
    first_fault();
    DRIVER(cuDevicePrimaryCtxRelease)(0);
    DRIVER(cuDevicePrimaryCtxRetain)(&context, 0);
    return second_fault();
}

// Another reference remains, so the release ends nothing.
static int fault_before_release() {
    CUcontext context;
    cudaFree(nullptr);
    DRIVER(cuDevicePrimaryCtxRetain)(&context, 0);
    store_later<<<1, 1>>>(WILD, 300); // guilty: before-release
    DRIVER(cuDevicePrimaryCtxRelease)(0);
    return finish();
}

static int fault_in_new_context() {
    CUcontext context;
    cudaFree(nullptr);
    DRIVER(cuCtxCreate)(&context, nullptr, 0, 0);
    first_fault();
    DRIVER(cuCtxDestroy)(context);
    cudaSetDevice(0);
    return second_fault();
}

static int fault_on_each_gpu() {
    first_fault();
    cudaSetDevice(1);
    return second_fault();
}

static int healthy_gpu_after_fault() {
    cudaEvent_t event;
    cudaSetDevice(1);
    int *target = on_device({0});
    cudaSetDevice(0);
    cudaEventCreate(&event);
    cudaEventRecord(event);
    first_fault();
    cudaSetDevice(1);
    store_later<<<1, 1>>>(target, 50);
    show("last error", cudaGetLastError());
    show("event", cudaEventSynchronize(event));
    return finish();
}

static int fault_beside_busy_gpu() {
    cudaSetDevice(1);
    store_later<<<1, 1>>>(on_device({0}), 1000); // innocent: busy-gpu
    cudaSetDevice(0);
    store_later<<<1, 1>>>(WILD, 100); // guilty: busy-gpu
    cudaSetDevice(1);
    cudaDeviceSynchronize();
    cudaSetDevice(0);
    return finish();
}

static int green_context() {
    CUdevResource all;
    CUdevResourceDesc description;
    CUgreenCtx green;
    CUstream stream;
    int *target = on_device({0});
    load(store_one, store_later);
    DRIVER(cuDeviceGetDevResource)(0, &all, CU_DEV_RESOURCE_TYPE_SM);
    DRIVER(cuDevResourceGenerateDesc)(&description, &all, 1);
    DRIVER(cuGreenCtxCreate)(&green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM);
    DRIVER(cuGreenCtxStreamCreate)(&stream, green, CU_STREAM_NON_BLOCKING, 0);
    store_later<<<1, 1, 0, stream>>>(target, 50);
    cudaDeviceSynchronize();
    store_one<<<1, 1, 0, stream>>>(WILD); // guilty: green
    return finish();
}

// As ggml does, this releases each piece as soon as it is mapped.
static int memory_that_is_only_mapped() {
    void *memory;
    new_mapping();
    new_mapping();
    DRIVER(cuMemUnmap)((CUdeviceptr)new_mapping(), MAPPING_SIZE);
    return cudaMalloc(&memory, 1ULL << 42) != cudaSuccess;
}

static const scenario scenarios[] = {
    {"fill", fill_of_read_only_memory},
    {"copy", copy_to_read_only_memory},
    {"beside-copy", assertion_beside_copy},
    {"reused-graph", graph_with_other_nodes<true>},
    {"changed-graph", graph_with_other_nodes<false>},
    {"destroyed-executable", executable_destroyed_while_running},
    {"unloaded-module", function_of_unloaded_module},
    {"log", kernel_handle_and_log},
    {"reset", fault_after_reset},
    {"driver-reset", fault_after_driver_reset},
    {"release", fault_after_release},
    {"before-release", fault_before_release},
    {"new-context", fault_in_new_context},
    {"each-gpu", fault_on_each_gpu},
    {"healthy-gpu", healthy_gpu_after_fault},
    {"busy-gpu", fault_beside_busy_gpu},
    {"green", green_context},
    {"mapped", memory_that_is_only_mapped},
};

int main(int argc, char **argv) {
    return run_scenario(scenarios, argc, argv);
}
