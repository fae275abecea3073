/* A library that calls the runtime that it is linked with. */
#include <dlfcn.h>
#include <stddef.h>

int cudaGetDeviceCount(int *count);
int cudaMemAdvise(int *out);
const char *cudaGetErrorString(int error);

static int at_load;

__attribute__((constructor)) static void load(void) {
#ifdef CALLS_AT_LOAD
    cudaGetDeviceCount(&at_load);
#endif
}

int copy_at_load(void) {
    return at_load;
}

int copy(void) {
    int count = 0;
    cudaGetDeviceCount(&count);
    return count;
}

#ifndef HOOKED_IMPORTS_ONLY
int copy_by_unhooked_call(void) {
    int count = 0;
    cudaMemAdvise(&count);
    return count;
}
#endif

/* These are no tail calls, so that this library is the caller. */
int sees_own_runtime(void) {
    return dlsym(RTLD_DEFAULT, "cudaGetErrorString") != NULL;
}

int next_copy(void) {
    int count = 0;
    int (*next)(int *) = dlsym(RTLD_NEXT, "cudaGetDeviceCount");
    return next && next(&count) == 0 ? count : -1;
}

int opens_by_own_runpath(void) {
    return dlopen("libnot_a_driver.so", RTLD_NOW) != NULL;
}
