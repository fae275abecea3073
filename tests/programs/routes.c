/* One fault, launched through the driver by the route that the first argument names.
 * The second argument is a file that holds the kernels. */
#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KERNEL "_Z14check_positivePKii"

typedef __typeof__(cuLaunchKernel) *launcher;
typedef CUresult (*old_look_up)(const char *, void **, int, cuuint64_t);

static void *by_dlsym(const char *name) {
    return dlsym(dlopen("libcuda.so.1", RTLD_NOW), name);
}

static void *by_look_up(__typeof__(cuGetProcAddress) *look_up, const char *name, int version,
                        int flags) {
    void *function = NULL;
    look_up(name, &function, version, (cuuint64_t)flags, NULL);
    return function;
}

static launcher find_launcher(const char *route) {
    void *function = cuLaunchKernel;
    if (strcmp(route, "dlsym") == 0)
        function = by_dlsym("cuLaunchKernel");
    if (strcmp(route, "dlsym-default") == 0)
        function = dlsym(RTLD_DEFAULT, "cuLaunchKernel");
    if (strcmp(route, "look-up") == 0)
        function = by_look_up(by_dlsym("cuGetProcAddress_v2"), "cuLaunchKernel", 4000, 0);
    if (strcmp(route, "linked-look-up") == 0)
        function = by_look_up(cuGetProcAddress, "cuLaunchKernel", 4000, 0);
    if (strcmp(route, "per-thread") == 0)
        function = by_look_up(cuGetProcAddress, "cuLaunchKernel", 7000, 2);
    if (strcmp(route, "self-look-up") == 0)
        function = by_look_up(by_look_up(cuGetProcAddress, "cuGetProcAddress", 12000, 0),
                              "cuLaunchKernel", 4000, 0);
    if (strcmp(route, "old-look-up") == 0) {
        old_look_up look_up = by_dlsym("cuGetProcAddress");
        look_up("cuGetProcAddress", (void **)&look_up, 11030, 0);
        look_up("cuLaunchKernel", &function, 4000, 0);
    }
    return function;
}

static CUfunction from_library(const char *path) {
    CUlibrary library;
    CUkernel kernel;
    CUfunction function;
    cuLibraryLoadFromFile(&library, path, NULL, NULL, 0, NULL, NULL, 0);
    cuLibraryGetKernel(&kernel, library, KERNEL);
    cuKernelGetFunction(&function, kernel);
    return function;
}

int main(int argc, char **argv) {
    if (argc < 3)
        return 64;
    launcher launch = find_launcher(argv[1]);
    CUcontext context;
    CUmodule module;
    CUfunction kernel;
    CUdeviceptr values;
    int count = 2;
    if (cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context))
        return 2;
    if (cuModuleLoad(&module, argv[2])) /* guilty: load */
        return 3;
    cuModuleGetFunction(&kernel, module, KERNEL);
    if (strcmp(argv[1], "library") == 0)
        kernel = from_library(argv[2]);
    cuMemAlloc(&values, 8);
    cuMemcpyHtoD(values, (int[]){1, 0}, 8);
    void *arguments[] = {&values, &count};
    printf("launch: %d\n",
           launch(kernel, 1, 1, 1, 32, 1, 1, 0, NULL, arguments, NULL)); /* guilty: route */
    printf("finish: %d\n", cuCtxSynchronize());
    return 0;
}
