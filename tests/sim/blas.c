/* A stand-in for the parts of cuBLAS and cuBLASLt that a linear layer needs. It is preloaded in
 * front of the real ones. Like them it launches through the driver; it computes nothing. */
#include <stdlib.h>
#include <string.h>

#include "driver_client.h"

enum { SUCCESS = 0, EXECUTION_FAILED = 13 };

typedef struct {
    CUstream stream;
    int math_mode, pointer_mode;
} handle;

static int multiply(CUstream stream) {
    static _Thread_local CUfunction kernel;
    CUmodule module;
    if (!kernel && (DRIVER(cuModuleLoadData)(&module, ".version 6.0\n.target sm_30\n") ||
                    DRIVER(cuModuleGetFunction)(&kernel, module, "simulated_sgemm")))
        return EXECUTION_FAILED;
    return DRIVER(cuLaunchKernel)(kernel, 1, 1, 1, 128, 1, 1, 0, stream, NULL, NULL)
               ? EXECUTION_FAILED
               : SUCCESS;
}

int cublasCreate_v2(handle **created) {
    *created = calloc(1, sizeof **created);
    return SUCCESS;
}

int cublasSetStream_v2(handle *blas, CUstream stream) {
    blas->stream = stream;
    return SUCCESS;
}

int cublasGetMathMode(const handle *blas, int *mode) {
    *mode = blas->math_mode;
    return SUCCESS;
}

int cublasGetPointerMode_v2(const handle *blas, int *mode) {
    *mode = blas->pointer_mode;
    return SUCCESS;
}

int cublasLtMatmul(void *blas, void *operation, void *alpha, void *a, void *a_layout, void *b,
                   void *b_layout, void *beta, void *c, void *c_layout, void *d, void *d_layout,
                   void *algorithm, void *workspace, size_t workspace_size, CUstream stream) {
    return multiply(stream);
}

int cublasLtMatmulAlgoGetHeuristic(void *blas, void *operation, void *a, void *b, void *c, void *d,
                                   void *preference, int wanted, void *results, int *found) {
    memset(results, 0, 96); /* one cublasLtMatmulHeuristicResult_t */
    *found = 1;
    return SUCCESS;
}

#define MULTIPLIES(name)               \
    int name(const handle *blas) {     \
        return multiply(blas->stream); \
    }
#define CREATES(name)                    \
    int name(handle **created) {         \
        return cublasCreate_v2(created); \
    }
#define DESTROYS(name)          \
    int name(handle *created) { \
        free(created);          \
        return SUCCESS;         \
    }
#define SETS(name)      \
    int name(void) {    \
        return SUCCESS; \
    }

MULTIPLIES(cublasSgemm_v2)
MULTIPLIES(cublasSgemv_v2)
MULTIPLIES(cublasSgemmEx)
MULTIPLIES(cublasGemmEx)
MULTIPLIES(cublasSgemmStridedBatched)
MULTIPLIES(cublasGemmStridedBatchedEx)
CREATES(cublasLtCreate)
CREATES(cublasLtMatmulDescCreate)
CREATES(cublasLtMatrixLayoutCreate)
CREATES(cublasLtMatmulPreferenceCreate)
DESTROYS(cublasDestroy_v2)
DESTROYS(cublasLtMatmulDescDestroy)
DESTROYS(cublasLtMatrixLayoutDestroy)
DESTROYS(cublasLtMatmulPreferenceDestroy)
SETS(cublasSetMathMode)
SETS(cublasSetPointerMode_v2)
SETS(cublasSetWorkspace_v2)
SETS(cublasSetSmCountTarget)
SETS(cublasLtMatmulDescSetAttribute)
SETS(cublasLtMatrixLayoutSetAttribute)
SETS(cublasLtMatmulPreferenceSetAttribute)
SETS(magma_init) /* conda-forge's PyTorch 1.10 starts MAGMA, which has a static runtime */
