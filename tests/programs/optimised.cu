// Calls that an optimiser merges or turns into jumps, and others that it leaves alone. The first
// argument names a function, and the second chooses its faulting line: "NAME 0", "NAME 1" and so
// on.
#include <functional>
#include <thread>

#include "scenario.cuh"

#define SEPARATE static __attribute__((noinline))

static int choice;
static volatile int effect;
static int *targets[3];

SEPARATE int two_shapes() {
    if (choice == 0)
        store_one<<<1, 32>>>(WILD); // shapes 0
    else
        store_one<<<2, 64>>>(WILD); // shapes 1
    return finish();
}

SEPARATE int three_cases() {
    switch (choice) {
    case 0:
        store_one<<<3, 32>>>(WILD); // cases 0
        break;
    case 1:
        store_one<<<4, 32>>>(WILD); // cases 1
        break;
    default:
        store_one<<<5, 32>>>(WILD); // cases 2
    }
    store_one<<<6, 32>>>(WILD);
    return finish();
}

SEPARATE int same_launch() {
    if (choice == 0) {
        effect = 1;
        store_one<<<7, 32>>>(WILD); // same 0
    } else {
        puts("second");
        store_one<<<7, 32>>>(WILD); // same 1
    }
    return finish();
}

SEPARATE int same_copy() {
    if (choice == 0)
        cudaMemcpy(nullptr, &choice, 4, cudaMemcpyHostToDevice); // copy 0
    else if (choice == 1)
        cudaMemcpy(nullptr, &choice, 4, cudaMemcpyHostToDevice); // copy 1
    return finish();
}

SEPARATE int first_copy() {
    store_one<<<8, 32>>>(WILD); // functions 0
    return finish();
}

SEPARATE int second_copy() {
    store_one<<<8, 32>>>(WILD); // functions 1
    return finish();
}

SEPARATE void end_in_branches() {
    if (choice == 0)
        store_later<<<1, 1>>>(WILD, 0); // last-branches 0
    else
        store_later<<<1, 1>>>(WILD, 1); // last-branches 1
}

SEPARATE void end_in_launch() {
    store_one<<<9, 32>>>(WILD); // last 0
}

SEPARATE int in_sequence() {
    store_one<<<1, 1>>>(targets[0]); // sequence 0
    if (cudaGetLastError() != cudaSuccess)
        exit(1);
    store_one<<<1, 1>>>(targets[1]); // sequence 1
    // store_one<<<1, 1>>>(targets[1]);
    for (int i = 0; i <= effect; i++)
        store_one<<<1, 1>>>(targets[2]); // sequence 2
#if 0
    store_one<<<1, 1>>>(targets[2]);
#endif
    return finish();
}

SEPARATE int two_kernels() {
    if (choice == 0)
        store_one<<<10, 32>>>(WILD); // kernels 0
    else
        store_later<<<10, 32>>>(WILD, 0); // kernels 1
    return finish();
}

SEPARATE int after_merged() {
    if (effect)
        store_one<<<11, 32>>>(targets[1]);
    else
        store_one<<<12, 64>>>(targets[1]);
    store_one<<<effect ? 13 : 14, 32>>>(WILD); // after 0
    return finish();
}

static int on_thread() {
    std::thread([] {
        check_positive<<<1, 1>>>(WILD, 1); // thread 0
    }).join();
    return finish();
}

static int copy_on_thread() {
    std::thread([] {
        cudaMemset(nullptr, 0, 4); // thread-copy 0
    }).join();
    return finish();
}

SEPARATE int run_task(const std::function<void()> &task) {
    task();
    return finish();
}

static int as_task() {
    return run_task([] {
        check_in_helper<<<1, 1>>>(WILD, 1); // task 0
    });
}

static const scenario scenarios[] = {
    {"shapes", two_shapes},
    {"cases", three_cases},
    {"same", same_launch},
    {"copy", same_copy},
    {"functions", [] { return choice == 0 ? first_copy() : second_copy(); }},
    {"last-branches", [] { return end_in_branches(), finish(); }},
    {"last", [] { return end_in_launch(), finish(); }},
    {"sequence", in_sequence},
    {"kernels", two_kernels},
    {"after", after_merged},
    {"thread", on_thread},
    {"thread-copy", copy_on_thread},
    {"task", as_task},
};

int main(int argc, char **argv) {
    choice = argc > 2 ? atoi(argv[2]) : 0;
    for (int i = 0; i < 3; i++)
        targets[i] = i == choice ? WILD : on_device({0});
    return run_scenario(scenarios, argc, argv);
}
