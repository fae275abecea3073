/* How the stand-in runtime and cuBLAS reach the driver: as NVIDIA's do, by dlopen, one dlsym and
 * cuGetProcAddress. With SIMGPU_RUNTIME_ROUTE=unseen they get past any hook on dlsym, so that a
 * test can show the runtime layer working alone. */
#pragma once

#include <cuda.h>

/* Returns NULL if there is no driver. */
void *sim_driver_function(const char *name, int version, unsigned long long flags);

#define DRIVER(name)                                                                          \
    ({                                                                                        \
        static void *_Atomic known;                                                           \
        (__typeof__(name) *)(known ? known : (known = sim_driver_function(#name, 12000, 0))); \
    })
