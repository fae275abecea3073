/* Linked against each version of the runtime. Also a library, for Python to call. */
#include <stdio.h>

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

int main(int argc, char **argv) {
    (void)argv;
    int count;
    if (argc > 1)
        return cudaGetDeviceCount(&count) != cudaSuccess; /* guilty: count */
    return fault();
}
