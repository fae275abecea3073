/* What the names of CUDA's libraries say, and advice for builds. The tables are as of
 * December 2026. */
#pragma once

#include "core/report/finding.h"

/* Whether this is the file name of one of CUDA's libraries, the driver's apart. */
bool cg_is_cuda_library(const char *name);

/* "libcublas.so.9.0" gives "CUDA 9.0", and "libcudnn.so.6" "cuDNN 6". Empty if it says nothing. */
cg_short_text cg_library_belongs_to(const char *name);

/* Sets the headline and the evidence of library.missing. */
void cg_describe_missing_library(const char *name, cg_finding *finding);

/* The versions of CUDA and cuDNN on a machine, as "9.0, 12" and "7". Empty if there are none. */
typedef struct {
    char cuda[128], cudnn[64];
} cg_installed;

/* Says what is installed. For TensorFlow, whose version may be NULL, also what that release needs,
 * and which release would fit instead. */
void cg_advise_on_installed(const char *tensorflow, const cg_installed *installed,
                            cg_finding *finding);

/* The build variables that name an architecture. Ends with NULL. */
extern const char *const cg_arch_variables[];

/* "8.6" for TORCH_CUDA_ARCH_LIST, and "86" for the others. */
cg_short_text cg_arch_value(const char *variable, int gpu);

/* The fixes of build.arch-unknown. `named` is the variable that the build's message names, or NULL
 * for PyTorch's. `gpu` is 0 if unknown. */
void cg_advise_arch_variable(const char *named, int gpu, cg_finding *finding);
