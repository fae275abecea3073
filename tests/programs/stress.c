/* "threads": 32 threads launch, fail, fork and at last fault.
 * "many COUNT": launches, and prints the resident memory after a tenth of them and at the end.
 * "everything": one of each kind of finding, for failing the shim's allocations. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "by_hand.h"
#include "cudaguard.h"
#include "resident.h"

#define THREADS 32

static const char communicate[] = "ncclDevKernel_Generic";
static pthread_barrier_t all_here;
static _Atomic int failed_children;

static void fork_and_call(void) {
    int status;
    pid_t child = fork();
    if (child == 0) {
#ifdef __SANITIZE_THREAD__
        cudaguard_set_mode("off"); /* a finding allocates, and TSan's allocator is not fork-safe */
#endif
        _exit(cudaFree(NULL) == cudaErrorInitializationError ? 0 : 1);
    }
    failed_children += waitpid(child, &status, 0) != child || status != 0;
}

static void *work(void *argument) {
    int index = *(int *)argument;
    cudaStream_t stream;
    int *target;
    void *too_much;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    cudaMalloc((void **)&target, sizeof *target);
    for (int i = 0; i < 200; i++) {
        LAUNCH(i % 50 ? store_one : communicate, 1, target, stream);
        if (i == index * 6)
            fork_and_call();
        if (i == 100 + index && cudaMalloc(&too_much, (size_t)1 << 50) && !cudaMalloc(&too_much, 8))
            LAUNCH(store_one, 2048, target, stream);
    }
    pthread_barrier_wait(&all_here);
    for (int i = 0; i < 50; i++) {
        LAUNCH(store_one, 1, index % 8 == 0 && i == 10 ? WILD : target, stream);
        if (i == index)
            fork_and_call();
    }
    return NULL;
}

static int threads(void) {
    pthread_t workers[THREADS];
    int indices[THREADS];
    pthread_barrier_init(&all_here, NULL, THREADS);
    for (int i = 0; i < THREADS; i++) {
        indices[i] = i;
        pthread_create(&workers[i], NULL, work, &indices[i]);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(workers[i], NULL);
    printf("failed children: %d, finish: %d\n", failed_children, cudaDeviceSynchronize());
    return 0;
}

static int many(long count) {
    int *target;
    cudaMalloc((void **)&target, sizeof *target);
    for (long i = 0; i < count; i++) {
        if (LAUNCH(i % 1000 ? store_one : communicate, 1, target, NULL) != cudaSuccess)
            return 1;
        if (i == count / 10 || i == count - 1)
            print_resident_kibibytes();
    }
    return 0;
}

static int everything(void) {
    int *target;
    void *too_much;
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    printf("%d", cudaMalloc((void **)&target, sizeof *target));
    printf(" %d", cudaMalloc(&too_much, (size_t)1 << 50));
    printf(" %d", LAUNCH(store_one, 2048, target, NULL));
    printf(" %d", cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    printf(" %d", LAUNCH(communicate, 1, target, NULL));
    printf(" %d", cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    printf(" %d", LAUNCH(store_one, 1, WILD, stream));
    printf(" %d", cudaStreamEndCapture(stream, &graph));
    printf(" %d", cudaGraphInstantiate(&executable, graph, 0));
    cudaGraphLaunch(executable, stream);
    printf(" %d\n", cudaDeviceSynchronize());
    return 9;
}

int main(int argc, char **argv) {
    register_kernel(store_one);
    register_kernel(communicate);
    if (argc > 2)
        return many(strtol(argv[2], NULL, 10));
    return argc > 1 && strcmp(argv[1], "threads") == 0 ? threads() : everything();
}
