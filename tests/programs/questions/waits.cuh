// Which calls wait, and when a wait is allowed.
#pragma once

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

static cudaError_t pin_memory(cudaStream_t) {
    void *pinned;
    return cudaMallocHost(&pinned, 1 << 20);
}

// Makes the call while a slow kernel runs on `busy`.
template <typename Call>
static void ask_if_it_waits(const char *what, cudaStream_t busy, Call call) {
    static int *target = on_device({0});
    cudaDeviceSynchronize();
    store_later<<<1, 1, 0, busy>>>(target, 300);
    call();
    show(what, cudaStreamQuery(busy) == cudaErrorNotReady ? "returns" : "waits");
}

static int calls_beside_kernel() {
    const size_t size = 16 << 20;
    cudaStream_t busy = new_stream(), idle = new_stream();
    void *pinned, *device, *spare, *pageable = calloc(1, size);
    size_t bytes;
    cudaMalloc(&device, size);
    auto copy = [](void *to, void *from, size_t size, cudaStream_t stream) {
        return [=] { cudaMemcpyAsync(to, from, size, cudaMemcpyDefault, stream); };
    };
    ask_if_it_waits("pinned allocation", busy, [&] { cudaMallocHost(&pinned, size); });
    ask_if_it_waits("device allocation", busy, [&] { cudaMalloc(&spare, size); });
    ask_if_it_waits("device free", busy, [&] { cudaFree(spare); });
    ask_if_it_waits("memory figures", busy, [&] { cudaMemGetInfo(&bytes, &bytes); });
    ask_if_it_waits("loading a kernel", busy, [&] { load(check_in_helper); });
    ask_if_it_waits("to pinned, same stream", busy, copy(pinned, device, size, busy));
    ask_if_it_waits("to pageable, same stream", busy, copy(pageable, device, size, busy));
    ask_if_it_waits("to pageable, other stream", busy, copy(pageable, device, size, idle));
    ask_if_it_waits("from pageable, same stream, 4 bytes", busy, copy(device, pageable, 4, busy));
    ask_if_it_waits("from pageable, same stream, 16 MiB", busy, copy(device, pageable, size, busy));
    ask_if_it_waits("pinned free", busy, [&] { cudaFreeHost(pinned); });
    ask_if_it_waits("registering", busy, [&] { cudaHostRegister(pageable, size, 0); });
    ask_if_it_waits("unregistering", busy, [&] { cudaHostUnregister(pageable); });
    int *mapping = new_mapping();
    ask_if_it_waits("unmapping", busy,
                    [&] { DRIVER(cuMemUnmap)((CUdeviceptr)mapping, MAPPING_SIZE); });
    return finish();
}

static int query_of_legacy_stream() {
    int *target = on_device({0});
    cudaStream_t blocking = new_stream(cudaStreamDefault);
    store_later<<<1, 1, 0, blocking>>>(target, 300);
    show("the legacy stream, beside a busy one", cudaStreamQuery(cudaStreamLegacy));
    cudaDeviceSynchronize();
    store_later<<<1, 1, 0, cudaStreamLegacy>>>(target, 300);
    show("a blocking stream, beside the busy legacy one", cudaStreamQuery(blocking));
    return finish();
}

static int what_launch_blocking_covers() {
    const size_t size = 256 << 20;
    void *from, *to;
    cudaStream_t stream = new_stream();
    cudaMallocHost(&from, size);
    cudaMalloc(&to, size);
    cudaMemcpyAsync(to, from, size, cudaMemcpyHostToDevice, stream);
    show("copy", cudaStreamQuery(stream) == cudaSuccess ? "waits" : "returns");
    store_later<<<1, 1>>>(on_device({0}), 200);
    show("launch", cudaStreamQuery(nullptr) == cudaSuccess ? "waits" : "returns");
    cause_fault(true);
    show("a launch that asserts", cudaGetLastError());
    return 0;
}

static int launch_blocking_set(void (*before)()) {
    before();
    setenv("CUDA_LAUNCH_BLOCKING", "1", 1);
    store_later<<<1, 1>>>(on_device({0}), 200);
    show("launch", cudaStreamQuery(nullptr) == cudaSuccess ? "waits" : "returns");
    return 0;
}
