// What calls cost, in time and in the caller's stack.
#pragma once

template <typename Call> static void show_microseconds(const char *what, int count, Call call) {
    using clock = std::chrono::steady_clock;
    call();
    cudaDeviceSynchronize();
    clock::time_point start = clock::now();
    for (int i = 0; i < count; i++)
        call();
    cudaDeviceSynchronize();
    std::chrono::duration<double, std::micro> time = clock::now() - start;
    printf("%s: %.2f\n", what, time.count() / count);
}

static int microseconds_of_calls() {
    int *target = on_device({0});
    void *memory;
    size_t bytes;
    show_microseconds("launch", 20000, [&] { store_one<<<1, 1>>>(target); });
    show_microseconds("failed allocation", 2000, [&] { cudaMalloc(&memory, 1ULL << 42); });
    show_microseconds("memory figures", 200, [&] { cudaMemGetInfo(&bytes, &bytes); });
    show_microseconds("stream query", 20000, [&] { cudaStreamQuery(nullptr); });
    show_microseconds("asynchronous fill", 5000, [&] { cudaMemsetAsync(target, 0, sizeof(int)); });
    show_microseconds("allocation and free", 200,
                      [&] { cudaMalloc(&memory, 4), cudaFree(memory); });
    show_microseconds("pinning 16 MiB", 3, [&] { cudaMallocHost(&memory, 16 << 20); });
    return 0;
}
