/* The stand-in libcudart, built once for each soname. SIM_RUNTIME is its version, such as 12090. */
#pragma once

#include <cuda_runtime_api.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "driver_client.h"

extern _Thread_local int sim_per_thread_default;

/* Starts the driver. With `needs_context`, also makes this thread's GPU current. */
cudaError_t sim_start(bool needs_context);

/* Keeps a failure as this thread's last error, and returns it. */
cudaError_t sim_result(int status);

#define TRY(call)                     \
    do {                              \
        int tried = (int)(call);      \
        if (tried != 0)               \
            return sim_result(tried); \
    } while (0)

/* The whole of a function that the driver does under another name. */
#define FORWARD(name, ...) \
    TRY(sim_start(true));  \
    return sim_result(DRIVER(name)(__VA_ARGS__))

static inline CUstream sim_stream(cudaStream_t stream) {
    return !stream && sim_per_thread_default ? CU_STREAM_PER_THREAD : stream;
}
