/* The loops that tools/bench times. Each gives nanoseconds for one round, in its fastest batch.
 * Also a library, for Python to call. */
#include <dlfcn.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "by_hand.h"
#include "resident.h"

#define BATCHES 60
#define ROUNDS 4096
#define DEPTH 20

static const char idle[] = "_Z4idlePi";
static int *target;
static cudaEvent_t event;
static int (*unwind)(void **, int);

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static void launch(void) {
    LAUNCH(idle, 1, target, NULL);
}

static void take_backtrace(void) {
    void *returns[128];
    unwind(returns, 128);
}

static void get_last_error(void) {
    cudaGetLastError();
}

static void set_device(void) {
    cudaSetDevice(0);
}

static void fill(void) {
    cudaMemsetAsync(target, 0, sizeof *target, NULL);
}

static void query_stream(void) {
    cudaStreamQuery(NULL);
}

static void record_event(void) {
    cudaEventRecord(event, NULL);
}

static void allocate_and_free(void) {
    void *memory;
    cudaMalloc(&memory, 256);
    cudaFree(memory);
}

static void fail_to_allocate(void) {
    void *memory;
    cudaMalloc(&memory, (size_t)1 << 42);
}

static void fail_and_retry(void) {
    fail_to_allocate();
    allocate_and_free();
}

static const struct {
    const char *name;
    void (*round)(void);
} loops[] = {{"launch", launch},
             {"unw_backtrace", take_backtrace},
             {"cudaGetLastError", get_last_error},
             {"cudaSetDevice", set_device},
             {"cudaMemsetAsync", fill},
             {"cudaStreamQuery", query_stream},
             {"cudaEventRecord", record_event},
             {"cudaMalloc+cudaFree", allocate_and_free},
             {"failure", fail_to_allocate},
             {"failure+retry", fail_and_retry}};

static void start_cuda(void) {
    register_kernel(idle);
    cudaMalloc((void **)&target, sizeof *target);
    cudaEventCreate(&event);
    launch();
    cudaDeviceSynchronize();
}

double time_loop(const char *name) {
    void (*round)(void) = NULL;
    for (size_t i = 0; i < sizeof loops / sizeof *loops; i++)
        round = strcmp(name, loops[i].name) == 0 ? loops[i].round : round;
    if (round == take_backtrace)
        unwind = (int (*)(void **, int))dlsym(dlopen("libunwind.so.8", RTLD_NOW), name);
    if (!round || (round == take_backtrace && !unwind))
        exit(64);
    start_cuda();
    double best = 1e9;
    double began = now();
    for (int batch = 0; batch < BATCHES; batch++) {
        double start = now();
        for (int i = 0; i < ROUNDS; i++)
            round();
        double each = (now() - start) / ROUNDS;
        best = each < best ? each : best;
    }
    /* Some failures cost more than others, so for those all count. */
    return strstr(name, "failure") ? (now() - began) / ROUNDS / BATCHES : best;
}

static __attribute__((noinline)) double at_depth(int depth, const char *name) {
    volatile double result = depth ? at_depth(depth - 1, name) : time_loop(name);
    return result;
}

/* Ten calls on each of four levels make 10,000 stacks. */
#define TEN(call) call, call, call, call, call, call, call, call, call, call
static __attribute__((noinline)) void launch_from_every_site(int levels) {
    if (levels)
        TEN(launch_from_every_site(levels - 1));
    else
        launch();
    __asm__ volatile(""); /* no tail call */
}

/* Any system call but read, write and exit now kills the process. */
static int launch_sealed(void) {
    start_cuda();
    for (volatile int pass = 0; pass < 4; pass++) {
        if (pass == 3 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) != 0)
            return 1;
        launch_from_every_site(3);
    }
    return (int)syscall(SYS_exit, 0);
}

/* "sites PASSES" prints the memory after the first pass and the last. */
int main(int argc, char **argv) {
    if (argc == 1)
        return launch_sealed();
    if (argc == 2)
        return printf("%f\n", at_depth(DEPTH, argv[1])) < 0;
    start_cuda();
    long passes = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
    for (long pass = 1; pass <= passes; pass++) {
        launch_from_every_site(4);
        if (pass == 1 || pass == passes)
            print_resident_kibibytes();
    }
    return 0;
}
