/* The driver's record of a kernel. The runtime knows it too, because a cudaKernel_t is a CUkernel.
 */
#pragma once

#include <cuda.h>
#include <stdbool.h>

struct CUfunc_st {
    char *name;
    CUmodule module;
    const struct kernel_model *model;
    int max_shared, max_threads;
    bool is_kernel;  /* a CUkernel, which most calls for functions refuse */
    CUfunction next; /* in its module, or among the free ones */
};
