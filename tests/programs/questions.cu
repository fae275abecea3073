// Experiments on what CUDA does where its documents are silent. Each prints what it saw, and
// tests/gpu_check.py collects the answers. They run without the shim, except where noted there.
#include <chrono>
#include <cuda.h>
#include <dlfcn.h>
#include <thread>
#include <unistd.h>

#include "scenario.cuh"

// At run time, so that the program also links where there is no driver.
#define DRIVER(name) ((decltype(name) *)dlsym(dlopen("libcuda.so.1", RTLD_NOW), #name))

static double seconds() {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch())
        .count();
}

// The order of these marks and the driver's line, all on stderr, shows what flushes the text.
static int flush_of_assertion() {
    check_positive<<<1, 32>>>(on_device({0}), 1);
    while (cudaStreamQuery(nullptr) == cudaErrorNotReady) {
    }
    usleep(200000);
    fprintf(stderr, "mark: queried\n");
    cudaStreamSynchronize(nullptr);
    usleep(200000);
    fprintf(stderr, "mark: synchronized\n");
    return 0;
}

// Text that lands in a replaced `stderr` came through stdio. Text on descriptor 2 did not.
static int route_of_assertion() {
    static std::thread::id caller = std::this_thread::get_id();
    cookie_io_functions_t functions = {};
    functions.write = [](void *, const char *text, size_t size) -> ssize_t {
        if (memmem(text, size, "Assertion", 9))
            printf("stdio, on %s thread\n",
                   std::this_thread::get_id() == caller ? "the calling" : "another");
        return size;
    };
    stderr = fopencookie(nullptr, "w", functions);
    setvbuf(stderr, nullptr, _IOLBF, 0);
    check_positive<<<1, 32>>>(on_device({0}), 1);
    cudaDeviceSynchronize();
    usleep(200000);
    return 0;
}

static int state_after(bool assertion) {
    int *pinned;
    cudaFunction_t function = nullptr;
    cudaMallocHost(&pinned, sizeof *pinned);
    *pinned = 42;
    cudaGetFuncBySymbol(&function, (const void *)store_one);
    if (assertion)
        check_positive<<<1, 32>>>(on_device({0}), 1);
    else
        store_one<<<1, 1>>>(WILD);
    show("synchronize", cudaDeviceSynchronize());
    show("peek", cudaPeekAtLastError());
    show("peek again", cudaPeekAtLastError());
    show("get", cudaGetLastError());
    show("get again", cudaGetLastError());
    const char *name;
    size_t offset, size;
    int gpu;
    if (DRIVER(cuFuncGetName))
        printf("cuFuncGetName: %d\n", DRIVER(cuFuncGetName)(&name, function));
    if (DRIVER(cuFuncGetParamInfo))
        printf("cuFuncGetParamInfo: %d\n", DRIVER(cuFuncGetParamInfo)(function, 0, &offset, &size));
    printf("cuCtxGetDevice: %d\n", DRIVER(cuCtxGetDevice)(&gpu));
    fflush(stdout);
    printf("pinned memory: %d\n", *pinned);
    return 0;
}

static int wait_during_capture(bool relaxed, cudaError_t (*wait)(cudaStream_t)) {
    cudaStream_t captured = new_stream(), other = new_stream();
    cudaStreamBeginCapture(captured, cudaStreamCaptureModeGlobal);
    std::thread([&] {
        cudaStreamCaptureMode mode =
            relaxed ? cudaStreamCaptureModeRelaxed : cudaStreamCaptureModeGlobal;
        cudaThreadExchangeStreamCaptureMode(&mode);
        show("wait", wait(other));
    }).join();
    cudaGraph_t graph;
    show("capture", cudaStreamEndCapture(captured, &graph));
    return 0;
}

static int blocking_of_copies() {
    const size_t size = 256 << 20;
    void *from, *to;
    cudaStream_t stream = new_stream();
    cudaMallocHost(&from, size);
    cudaMalloc(&to, size);
    cudaMemcpyAsync(to, from, size, cudaMemcpyHostToDevice, stream);
    double returned = seconds();
    cudaStreamSynchronize(stream);
    printf("the copy %s\n", seconds() - returned > 0.002 ? "ran after the call" : "blocked");
    return 0;
}

static int blocking_set_late(bool after_start) {
    if (after_start)
        cudaFree(nullptr);
    setenv("CUDA_LAUNCH_BLOCKING", "1", 1);
    store_later<<<1, 1>>>(on_device({0}), 200);
    printf("the launch %s\n",
           cudaStreamQuery(nullptr) == cudaSuccess ? "blocked" : "did not block");
    return 0;
}

static int time_launches() {
    const int launches = 20000;
    int *target = on_device({0});
    store_one<<<1, 1>>>(target);
    cudaDeviceSynchronize();
    double start = seconds();
    for (int i = 0; i < launches; i++)
        store_one<<<1, 1>>>(target);
    cudaError_t status = cudaDeviceSynchronize();
    printf("%.3f\n", (seconds() - start) * 1e6 / launches);
    return status != cudaSuccess;
}

static int describe_gpu() {
    cudaDeviceProp gpu;
    int driver, runtime, count;
    if (cudaGetDeviceCount(&count) || cudaGetDeviceProperties(&gpu, 0))
        return show("no usable GPU", cudaGetLastError()), 1;
    cudaDriverGetVersion(&driver);
    cudaRuntimeGetVersion(&runtime);
    printf("%s\n%d.%d\n%d\n%d\n%d\n", gpu.name, gpu.major, gpu.minor, count, driver, runtime);
    return 0;
}

static const scenario scenarios[] = {
    {"assertion-flush", flush_of_assertion},
    {"assertion-route", route_of_assertion},
    {"after-assert", [] { return state_after(true); }},
    {"after-illegal-address", [] { return state_after(false); }},
    {"query-in-capture", [] { return wait_during_capture(false, cudaStreamQuery); }},
    {"query-in-capture-relaxed", [] { return wait_during_capture(true, cudaStreamQuery); }},
    {"sync-in-capture", [] { return wait_during_capture(false, cudaStreamSynchronize); }},
    {"sync-in-capture-relaxed", [] { return wait_during_capture(true, cudaStreamSynchronize); }},
    {"copies", blocking_of_copies},
    {"blocking-set-before-start", [] { return blocking_set_late(false); }},
    {"blocking-set-after-start", [] { return blocking_set_late(true); }},
    {"time", time_launches},
    {"describe", describe_gpu},
};

int main(int argc, char **argv) {
    return run_scenario(scenarios, argc, argv);
}
