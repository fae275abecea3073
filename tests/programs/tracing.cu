// Faults that surface late, among other launches.
#include <string>

#include "scenario.cuh"

static int assertion() {
    int *values = on_device({1, 0});
    store_later<<<1, 1>>>(values, 20);
    check_positive<<<1, 32>>>(values, 2); // guilty: assert
    store_one<<<1, 1>>>(values);
    return finish();
}

static int two_lines() {
    int *values = on_device({1, 0});
    check_positive<<<1, 32>>>(values, 2); // guilty: two-lines
    check_positive<<<1, 32>>>(values, 1); // innocent: two-lines
    store_one<<<1, 1>>>(values);
    return finish();
}

static int loop() {
    int *values = on_device({0});
    cudaStream_t slow = new_stream();
    store_later<<<1, 1, 0, slow>>>(WILD, 1000); // guilty: loop
    for (int i = 0; i < 20000; i++)
        store_one<<<1, 1>>>(values); // innocent: loop
    return finish();
}

// Each depth of the stack is another site.
static void launch_at_depth(int *target, int depth) {
    if (depth > 0)
        launch_at_depth(target, depth - 1);
    else
        store_one<<<1, 1>>>(target);
}

static int overflow() {
    int *values = on_device({0});
    store_later<<<1, 1>>>(WILD, 3000);
    for (int depth = 0; depth < 3000; depth++)
        launch_at_depth(values, depth);
    return finish();
}

// WAIT chooses how the program waits, which closes some of the first four launches.
static int closing() {
    int *values = on_device({0, 0}), copy;
    cudaStream_t main = new_stream(), other = new_stream(), blocking = new_stream(0);
    cudaEvent_t event;
    cudaEventCreate(&event);
    std::string wait = getenv("WAIT");
    store_later<<<1, 1, 0, main>>>(values, wait == "not-ready" ? 300 : 0); // open: before-event
    cudaEventRecord(event, main);
    store_one<<<1, 1, 0, main>>>(values);     // open: after-event
    store_one<<<1, 1, 0, other>>>(values);    // open: other
    store_one<<<1, 1, 0, blocking>>>(values); // open: blocking

    if (wait == "stream")
        cudaStreamSynchronize(main);
    while (wait == "stream-query" && cudaStreamQuery(main) != cudaSuccess) {
    }
    if (wait == "event")
        cudaEventSynchronize(event);
    while (wait == "event-query" && cudaEventQuery(event) != cudaSuccess) {
    }
    if (wait == "not-ready")
        cudaStreamQuery(main), cudaEventQuery(event);
    if (wait == "through-event")
        cudaStreamWaitEvent(other, event), cudaStreamSynchronize(other);
    if (wait == "copy")
        cudaMemcpy(&copy, values + 1, sizeof copy, cudaMemcpyDeviceToHost);
    if (wait == "copy-on-device")
        cudaMemcpy(values, values + 1, sizeof copy, cudaMemcpyDeviceToDevice); // open: copy
    if (wait == "device")
        cudaDeviceSynchronize();

    store_one<<<1, 1, 0, new_stream()>>>(WILD); // open: guilty
    return finish();
}

static int two_gpus() {
    int *values = on_device({0});
    store_one<<<1, 1>>>(values);
    cudaSetDevice(1);
    store_later<<<1, 1>>>(WILD, 300); // guilty: two-gpus
    cudaSetDevice(0);
    cudaDeviceSynchronize();
    cudaSetDevice(1);
    return finish();
}

static int two_contexts() {
    auto set_current = DRIVER(cuCtxSetCurrent);
    CUcontext primary, second;
    store_one<<<1, 1>>>(on_device({0}));
    DRIVER(cuCtxGetCurrent)(&primary);
    DRIVER(cuCtxCreate)(&second, nullptr, 0, 0);
    store_later<<<1, 1>>>(WILD, 300); // guilty: two-contexts
    set_current(primary);
    cudaDeviceSynchronize();
    set_current(second);
    return finish();
}

static const scenario scenarios[] = {
    {"two-contexts", two_contexts}, {"two-gpus", two_gpus}, {"assert", assertion},
    {"two-lines", two_lines},       {"loop", loop},         {"overflow", overflow},
    {"closing", closing},
};

int main(int argc, char **argv) {
    return run_scenario(scenarios, argc, argv);
}
