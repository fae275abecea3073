/* The checks of `doctor` that apply only to PyTorch. */
#pragma once

#include "machine/checks.h"

/* Adds a note if the framework is PyTorch, and nvcc is of another CUDA version. `facts` is the
 * framework's probe's answer, or NULL. */
void cg_compare_torch_toolkit(cg_checks *checks, const char *framework, const json_t *facts);

/* Whether this is the library that holds PyTorch's own kernels. */
bool cg_is_torch_kernel_library(const char *path);
