// A random program of threads, streams and events, with one planted fault. Takes a seed, and prints
// the guilty line.
#include <random>
#include <thread>

#include "scenario.cuh"

enum kernel { STORE, CHECK, CHECK_IN_HELPER };

// Launches from a line of its own, and returns that line.
#define SITE                                                       \
    [](kernel which, cudaStream_t stream, int *data, int number) { \
        if (which == STORE)                                        \
            store_later<<<1, 1, 0, stream>>>(data, number);        \
        else if (which == CHECK)                                   \
            check_positive<<<1, 32, 0, stream>>>(data, 1);         \
        else                                                       \
            check_in_helper<<<1, 32, 0, stream>>>(data, 1);        \
        return __LINE__;                                           \
    }

// clang-format off
static int (*const sites[])(kernel, cudaStream_t, int *, int) = {
    SITE,
    SITE,
    SITE,
    SITE,
    SITE,
    SITE,
    SITE,
    SITE,
    SITE,
    SITE,
    SITE,
    SITE,
    SITE,
    SITE,
    SITE,
    SITE,
};
// clang-format on

// Long enough for the rest of the program to go by, and to close it by mistake.
constexpr int GUILTY_MILLISECONDS = 25;

static std::vector<cudaStream_t> streams;
static cudaEvent_t events[3];
static int *good, *bad;

struct actor {
    std::mt19937 random;
    cudaStream_t own = new_stream();

    int below(size_t limit) {
        return random() % limit;
    }

    cudaStream_t stream() {
        return below(6) ? streams[below(streams.size())] : own;
    }

    void plant_fault() {
        kernel which = kernel(below(3));
        cudaStream_t where = stream();
        if (which != STORE)
            sites[1](STORE, where, good, GUILTY_MILLISECONDS);
        printf("%d\n", sites[0](which, where, which == STORE ? WILD : bad, GUILTY_MILLISECONDS));
    }

    void replace_own_stream() {
        cudaStreamDestroy(own);
        if (cudaStreamCreateWithFlags(&own, below(2)) != cudaSuccess)
            own = cudaStreamLegacy;
    }

    void step() {
        int copy, choice = below(40);
        cudaEvent_t event = events[below(3)];
        if (choice < 16)
            sites[1 + below(15)](kernel(below(3)), stream(), good, below(8) == 0);
        else if (choice < 21)
            cudaEventRecord(event, stream());
        else if (choice < 25)
            cudaStreamWaitEvent(stream(), event);
        else if (choice < 29)
            cudaStreamSynchronize(stream());
        else if (choice < 32)
            cudaStreamQuery(stream());
        else if (choice < 34)
            cudaEventSynchronize(event);
        else if (choice < 36)
            cudaEventQuery(event);
        else if (choice < 37)
            cudaMemcpy(&copy, good, sizeof copy, cudaMemcpyDeviceToHost);
        else if (choice < 38)
            cudaMemcpy(good + 1, good, sizeof copy, cudaMemcpyDeviceToDevice);
        else if (choice < 39)
            replace_own_stream();
        else
            cudaDeviceSynchronize();
    }
};

static void act(unsigned seed, bool is_guilty) {
    actor one{std::mt19937(seed)};
    int steps = 1 + one.below(60), guilty_step = one.below(steps);
    for (int step = 0; step < steps; step++) {
        if (is_guilty && step == guilty_step)
            one.plant_fault();
        one.step();
    }
}

int main(int, char **argv) {
    std::mt19937 random(atoi(argv[1]));
    good = on_device({1, 1});
    bad = on_device({0});
    streams = {cudaStreamLegacy, cudaStreamPerThread};
    for (int i = random() % 5; i >= 0; i--)
        streams.push_back(new_stream(random() % 3 ? cudaStreamNonBlocking : cudaStreamDefault));
    for (cudaEvent_t &event : events)
        cudaEventCreate(&event);
    std::vector<std::thread> threads;
    for (int i = random() % 4; i >= 0; i--)
        threads.emplace_back(act, random(), i == 0);
    for (std::thread &thread : threads)
        thread.join();
    return cudaDeviceSynchronize() == cudaSuccess;
}
