// Healthy programs whose streams wait for the host, which goes on only after its next launch.
#include <atomic>
#include <unistd.h>

#include "scenario.cuh"

static std::atomic<bool> is_released;
static volatile unsigned long long *flag;

static void await_release(void *) {
    while (!is_released)
        usleep(100);
}

static void hold_by_function(cudaStream_t stream) {
    cudaLaunchHostFunc(stream, await_release, nullptr);
}

static void hold_by_callback(cudaStream_t stream) {
    cudaStreamAddCallback(
        stream, [](cudaStream_t, cudaError_t, void *) { await_release(nullptr); }, nullptr, 0);
}

static void hold_by_value32(cudaStream_t stream) {
    DRIVER(cuStreamWaitValue32)(stream, (CUdeviceptr)flag, 1, CU_STREAM_WAIT_VALUE_GEQ);
}

static void hold_by_value64(cudaStream_t stream) {
    DRIVER(cuStreamWaitValue64)(stream, (CUdeviceptr)flag, 1, CU_STREAM_WAIT_VALUE_GEQ);
}

static void hold_by_batch(cudaStream_t stream) {
    CUstreamBatchMemOpParams wait = {};
    wait.waitValue = {CU_STREAM_MEM_OP_WAIT_VALUE_32, (CUdeviceptr)flag, {1}};
    DRIVER(cuStreamBatchMemOp)(stream, 1, &wait, 0);
}

// Named as XLA's is.
__global__ void DelayKernel_handshake(int *mine, int *theirs) {
    meet(mine, theirs);
}

static void hold_by_kernel(cudaStream_t stream) {
    DelayKernel_handshake<<<1, 1, 0, stream>>>((int *)flag + 2, (int *)flag);
}

static void hold_by_event(cudaStream_t stream) {
    cudaStream_t other = new_stream();
    cudaEvent_t event;
    cudaEventCreate(&event);
    hold_by_value32(other);
    cudaEventRecord(event, other);
    cudaStreamWaitEvent(stream, event);
}

static void hold_by_legacy_stream(cudaStream_t) {
    hold_by_function(cudaStreamLegacy);
}

static void hold_by_graph(cudaStream_t stream) {
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    hold_by_function(stream);
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&executable, graph, 0);
    cudaGraphLaunch(executable, stream);
}

template <void (*hold)(cudaStream_t), bool faults = false> static int launch_behind() {
    int *target = on_device({0});
    cudaStream_t stream = new_stream(cudaStreamDefault);
    load(store_one, DelayKernel_handshake);
    cudaMallocHost((void **)&flag, 2 * sizeof *flag);
    *flag = 0;
    hold(stream);
    store_one<<<1, 1, 0, stream>>>(target);
    cudaMemsetAsync(target, 0, sizeof *target, stream);
    *flag = is_released = true;
    if (faults) {
        cudaStreamSynchronize(stream);
        store_one<<<1, 1, 0, stream>>>(WILD); // guilty: after-hold
        store_one<<<1, 1, 0, stream>>>(target);
    }
    return finish();
}

static const scenario scenarios[] = {
    {"host-function", launch_behind<hold_by_function>},
    {"callback", launch_behind<hold_by_callback>},
    {"value32", launch_behind<hold_by_value32>},
    {"value64", launch_behind<hold_by_value64>},
    {"batch", launch_behind<hold_by_batch>},
    {"delay-kernel", launch_behind<hold_by_kernel>},
    {"event", launch_behind<hold_by_event>},
    {"legacy-stream", launch_behind<hold_by_legacy_stream>},
    {"graph", launch_behind<hold_by_graph>},
    {"after-hold", launch_behind<hold_by_function, true>},
};

int main(int argc, char **argv) {
    return run_scenario(scenarios, argc, argv);
}
