// What handles and pointers stand for, and when they come back.
#pragma once

template <typename Make> static void ask_if_it_recurs(const char *what, Make make_and_destroy) {
    std::set<const void *> seen;
    for (int i = 0; i < 4; i++)
        seen.insert(make_and_destroy());
    show(what, seen.size() < 4 ? "recurs" : "is new");
}

static int reuse_of_handles() {
    int *target = on_device({0});
    ask_if_it_recurs("stream", [] {
        cudaStream_t stream = new_stream();
        return cudaStreamDestroy(stream), stream;
    });
    ask_if_it_recurs("event", [] {
        cudaEvent_t event;
        cudaEventCreate(&event);
        return cudaEventDestroy(event), event;
    });
    ask_if_it_recurs("memory", [] {
        int *memory = on_device({0});
        return cudaFree(memory), memory;
    });
    cudaStream_t stream = new_stream();
    cudaGraph_t graph = nullptr;
    ask_if_it_recurs("graph", [&] {
        if (graph)
            cudaGraphDestroy(graph);
        cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
        store_one<<<1, 1, 0, stream>>>(target);
        return cudaStreamEndCapture(stream, &graph), graph;
    });
    ask_if_it_recurs("executable graph", [&] {
        cudaGraphExec_t executable;
        cudaGraphInstantiate(&executable, graph, 0);
        return cudaGraphExecDestroy(executable), executable;
    });
    ask_if_it_recurs("function", [] {
        CUmodule module;
        CUfunction function;
        DRIVER(cuModuleLoadData)(&module, EMPTY_KERNEL);
        DRIVER(cuModuleGetFunction)(&function, module, "empty");
        return DRIVER(cuModuleUnload)(module), function;
    });
    ask_if_it_recurs("primary context", [] {
        CUcontext context;
        cudaFree(nullptr);
        DRIVER(cuCtxGetCurrent)(&context);
        return cudaDeviceReset(), context;
    });
    return 0;
}

static std::string driver_log() {
    std::vector<char> text(25601);
    size_t size = text.size() - 1;
    DRIVER(cuLogsDumpToMemory)(nullptr, text.data(), &size, 0);
    return text.data();
}

template <typename Call> static void ask_if_it_is_logged(const char *what, Call call) {
    std::string before = driver_log();
    show(what, call());
    show("  logged", driver_log() == before ? "no" : "yes");
}

static int kinds_of_kernel_handle() {
    CUlibrary library;
    CUkernel kernel;
    CUfunction function;
    const char *name;
    int value;
    store_later<<<1, 1>>>(on_device({0}), 200);
    ask_if_it_is_logged("a busy stream", [] { return DRIVER(cuStreamQuery)(nullptr); });
    DRIVER(cuLibraryLoadData)(&library, EMPTY_KERNEL, nullptr, nullptr, 0, nullptr, nullptr, 0);
    DRIVER(cuLibraryGetKernel)(&kernel, library, "empty");
    DRIVER(cuKernelGetFunction)(&function, kernel);
    ask_if_it_is_logged("cuFuncGetName of a kernel",
                        [&] { return DRIVER(cuFuncGetName)(&name, (CUfunction)kernel); });
    ask_if_it_is_logged("cuKernelGetName of a function",
                        [&] { return DRIVER(cuKernelGetName)(&name, (CUkernel)function); });
    ask_if_it_is_logged("cuFuncGetAttribute of a kernel", [&] {
        return DRIVER(cuFuncGetAttribute)(&value, CU_FUNC_ATTRIBUTE_NUM_REGS, (CUfunction)kernel);
    });
    ask_if_it_is_logged("cuKernelGetAttribute of a function", [&] {
        return DRIVER(cuKernelGetAttribute)(&value, CU_FUNC_ATTRIBUTE_NUM_REGS, (CUkernel)function,
                                            0);
    });
    return 0;
}

static int parameters_of_kernel() {
    cudaFunction_t function;
    size_t offset = 0, size = 0;
    cudaGetFuncBySymbol(&function, (const void *)store_later);
    ASK(cuFuncGetParamInfo, function, 1, &offset, &size);
    printf("the second parameter: %zu bytes at %zu\n", size, offset);
    ask_if_it_is_logged("past the last",
                        [&] { return DRIVER(cuFuncGetParamInfo)(function, 2, &offset, &size); });
    cause_fault(false);
    cudaDeviceSynchronize();
    show("after a fault", DRIVER(cuFuncGetParamInfo)(function, 1, &offset, &size));
    return 0;
}

static int ranges_of_pointers() {
    int *device = on_device({0}), *freed, *pinned, host;
    cudaMallocHost(&pinned, 4096);
    cudaMalloc(&freed, 64 << 20);
    cudaFree(freed);
    const std::pair<const char *, void *> pointers[] = {
        {"null", nullptr},  {"host", &host},    {"freed", freed},
        {"pinned", pinned}, {"device", device}, {"one past the end", device + 1},
    };
    for (auto [what, pointer] : pointers) {
        CUdeviceptr start;
        size_t size;
        show(what, DRIVER(cuMemGetAddressRange)(&start, &size, (CUdeviceptr)pointer));
    }
    return 0;
}

// IMAGE names a file of GPU code. Prints the steps up to the first that fails.
static int first_failure_of_image() {
    CUlibrary library;
    CUkernel kernel;
    CUmodule module;
    CUfunction function;
    int *target = on_device({0});
    void *arguments[] = {&target};
    const char *path = getenv("IMAGE");
#define STEP(name, ...) \
    [&](CUresult status) { return show(#name, status), !status; }(DRIVER(name)(__VA_ARGS__))
    STEP(cuModuleLoad, &module, path) &&
        STEP(cuModuleGetFunction, &function, module, "_Z9store_onePi");
    STEP(cuLibraryLoadFromFile, &library, path, nullptr, nullptr, 0, nullptr, nullptr, 0) &&
        STEP(cuLibraryGetKernel, &kernel, library, "_Z9store_onePi") &&
        STEP(cuLaunchKernel, (CUfunction)kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr);
    return 0;
}

static int own_process_in_nvml() {
    struct {
        unsigned pid;
        unsigned long long bytes;
        unsigned instances[2];
    } users[64];
    unsigned count = 64;
    void *nvml = dlopen("libnvidia-ml.so.1", RTLD_NOW), *gpu;
    char bus[32];
    if (!nvml)
        return show("NVML", "not installed"), 0;
    on_device({0});
    cudaDeviceGetPCIBusId(bus, sizeof bus, 0);
    ((int (*)())dlsym(nvml, "nvmlInit_v2"))();
    ((int (*)(char *, void **))dlsym(nvml, "nvmlDeviceGetHandleByPciBusId_v2"))(bus, &gpu);
    if (((int (*)(void *, unsigned *, void *))dlsym(
            nvml, "nvmlDeviceGetComputeRunningProcesses_v3"))(gpu, &count, users))
        count = 0;
    auto own = std::find_if(users, users + count, [](auto &one) { return one.pid == getpid(); });
    show("this process", own == users + count  ? "not listed"
                         : own->bytes == ~0ULL ? "listed with no size"
                                               : "listed");
    return 0;
}
