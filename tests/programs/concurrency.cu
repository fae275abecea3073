// Programs that a careless wait would hang, spoil or misread.
#include <atomic>
#include <thread>
#include <unistd.h>

#include "scenario.cuh"

template <typename Kernel> static int shake_hands(Kernel kernel, int rounds) {
    cudaStream_t left = new_stream(), right = new_stream();
    load(store_one);
    for (int round = 0; round < rounds; round++) {
        int *flags = on_device({0, 0, 0});
        kernel<<<1, 1, 0, left>>>(flags, flags + 1);
        for (int i = 0; i < 200; i++)
            store_one<<<1, 1, 0, left>>>(flags + 2);
        kernel<<<1, 1, 0, right>>>(flags + 1, flags);
        cudaDeviceSynchronize();
    }
    return finish();
}

static int handshake_once() {
    return shake_hands(handshake, 1);
}

static int handshake_often() {
    return shake_hands(handshake, 1000);
}

static int communication() {
    return shake_hands(ncclDevKernel_handshake, 3);
}

static int two_gpus() {
    int *flags;
    cudaHostAlloc(&flags, 2 * sizeof(int), cudaHostAllocPortable);
    flags[0] = flags[1] = 0;
    for (int gpu = 0; gpu < 2; gpu++) {
        cudaSetDevice(gpu);
        handshake<<<1, 1>>>(flags + gpu, flags + 1 - gpu);
    }
    cudaSetDevice(0);
    return finish();
}

static int fault_on_second_gpu() {
    store_later<<<1, 1>>>(on_device({0}), 1500);
    cudaSetDevice(1);
    store_one<<<1, 1>>>(WILD); // guilty: second-gpu
    cudaSetDevice(0);
    return finish();
}

static int slow_fault() {
    store_later<<<1, 1>>>(WILD, 600); // guilty: slow-fault
    return finish();
}

static int fault_behind_slow_kernel() {
    int *values = on_device({1, 0});
    load(check_positive);
    store_later<<<1, 1>>>(values, 600);
    check_positive<<<1, 32>>>(values, 2); // guilty: behind-slow
    store_one<<<1, 1>>>(values);
    return finish();
}

static int destroyed_stream() {
    cudaStream_t stream = new_stream();
    store_later<<<1, 1, 0, stream>>>(WILD, 600); // guilty: destroyed-stream
    cudaStreamDestroy(stream);
    cudaStreamSynchronize(new_stream());
    return finish();
}

static cudaGraphExec_t end_capture(cudaStream_t stream) {
    cudaGraph_t graph;
    cudaGraphExec_t executable = nullptr;
    cudaError_t status = cudaStreamEndCapture(stream, &graph);
    show("capture", status);
    if (status == cudaSuccess && cudaGraphInstantiate(&executable, graph, 0) == cudaSuccess)
        cudaGraphDestroy(graph);
    return executable;
}

static int capture_beside_launches() {
    int *values = on_device({0, 0});
    cudaStream_t captured = new_stream(cudaStreamDefault), busy = new_stream();
    std::atomic<int> launches{0};
    std::atomic<bool> stop{false};
    std::thread other([&] {
        for (; !stop; launches++)
            store_one<<<1, 1, 0, busy>>>(values + 1);
        show("other thread", cudaGetLastError());
    });
    while (launches == 0) {
    }
    cudaStreamBeginCapture(captured, cudaStreamCaptureModeGlobal);
    for (int seen = launches; launches < seen + 100; usleep(100))
        store_one<<<1, 1, 0, captured>>>(values);
    cudaGraphExec_t graph = end_capture(captured);
    stop = true;
    other.join();
    show("replay", cudaGraphLaunch(graph, captured));
    return finish();
}

// The capture begins while the shim is still waiting on the legacy stream in the other thread.
static int capture_during_wait() {
    int *values = on_device({0, 0});
    cudaStream_t captured = new_stream(cudaStreamDefault);
    load(store_later);
    std::thread other([&] { store_later<<<1, 1, 0, cudaStreamLegacy>>>(values + 1, 1500); });
    usleep(500000);
    cudaStreamBeginCapture(captured, cudaStreamCaptureModeGlobal);
    store_one<<<1, 1, 0, captured>>>(values);
    other.join();
    end_capture(captured);
    return finish();
}

static int capture_violation() {
    int *values = on_device({0});
    cudaStream_t stream = new_stream();
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    cudaStreamSynchronize(stream); // guilty: capture-violation
    store_one<<<1, 1, 0, stream>>>(values);
    end_capture(stream);
    return 0;
}

static int graph_fault() {
    int *values = on_device({1, 1, 1});
    cudaStream_t stream = new_stream();
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    store_one<<<1, 1, 0, stream>>>(values);
    check_positive<<<1, 32, 0, stream>>>(values, 2); // captured: graph
    check_in_helper<<<1, 32, 0, stream>>>(values + 2, 1);
    cudaGraphExec_t graph = end_capture(stream);
    cudaGraphLaunch(graph, stream);
    cudaMemsetAsync(values + (getenv("IN_HELPER") ? 2 : 1), 0, sizeof(int), stream);
    cudaGraphLaunch(graph, stream); // guilty: graph
    return finish();
}

// The innocent kernel is still running when the guilty one faults.
template <typename Guilty> static int beside_innocent_thread(Guilty launch_guilty) {
    int *values = on_device({0, 0});
    cudaStream_t innocent = new_stream(), guilty = new_stream();
    load(store_later, store_one, check_positive, check_in_helper);
    std::thread other([&] {
        store_later<<<1, 1, 0, innocent>>>(values + 1, 1500); // innocent
    });
    usleep(300000);
    launch_guilty(values, guilty);
    other.join();
    return finish();
}

static int two_threads() {
    return beside_innocent_thread([](int *, cudaStream_t stream) {
        store_later<<<1, 1, 0, stream>>>(WILD, 50); // guilty: two-threads
    });
}

static int two_threads_assert() {
    return beside_innocent_thread([](int *values, cudaStream_t stream) {
        check_positive<<<1, 32, 0, stream>>>(values, 1); // guilty: two-threads-assert
    });
}

static int two_threads_helper() {
    return beside_innocent_thread([](int *values, cudaStream_t stream) {
        check_in_helper<<<1, 32, 0, stream>>>(values, 1); // guilty: two-threads-helper
    });
}

static const scenario scenarios[] = {
    {"handshake", handshake_once},
    {"handshake-often", handshake_often},
    {"communication", communication},
    {"two-gpus", two_gpus},
    {"second-gpu", fault_on_second_gpu},
    {"slow-fault", slow_fault},
    {"behind-slow", fault_behind_slow_kernel},
    {"destroyed-stream", destroyed_stream},
    {"capture", capture_beside_launches},
    {"capture-during-wait", capture_during_wait},
    {"capture-violation", capture_violation},
    {"graph", graph_fault},
    {"two-threads", two_threads},
    {"two-threads-assert", two_threads_assert},
    {"two-threads-helper", two_threads_helper},
};

int main(int argc, char **argv) {
    return run_scenario(scenarios, argc, argv);
}
