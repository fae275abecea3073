/* Linked against each version of the runtime. Also a library, for Python to call. */
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "by_hand.h"

int fault(void) {
    register_kernel(store_one);
    int launched = LAUNCH(store_one, 1, WILD, NULL); /* guilty: client */
    int last = cudaGetLastError();
    printf("launch: %d, last error: %d\n", launched, last);
    return cudaDeviceSynchronize() != cudaSuccess;
}

int launch_wild(void) {
    static int is_registered;
    if (!is_registered++)
        register_kernel(store_one);
    return LAUNCH(store_one, 1, WILD, NULL);
}

/* Returns the seconds that the fault took, after a delay. */
double timed_fault(unsigned microseconds) {
    struct timespec start;
    struct timespec end;
    usleep(microseconds);
    clock_gettime(CLOCK_MONOTONIC, &start);
    fault();
    clock_gettime(CLOCK_MONOTONIC, &end);
    return (double)(end.tv_sec - start.tv_sec) + (double)(end.tv_nsec - start.tv_nsec) / 1e9;
}

int main(int argc, char **argv) {
    (void)argv;
    int count;
    if (argc > 1)
        return cudaGetDeviceCount(&count) != cudaSuccess; /* guilty: count */
    return fault();
}
