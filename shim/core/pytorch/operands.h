/* Where a known kernel's launch arguments keep the tensors that it checks, and their bounds. A
 * kernel is known by its name and parameter types. An unknown one gets nothing, never a guess. */
#pragma once

#include "core/loader/cuda_headers.h"
#include "core/probe/operand.h"

/* How to read one kernel's arguments. Zeroed, it stands for an unknown kernel. */
typedef struct {
    const struct cg_kernel_form *form;
    cg_element element;
    char types[20]; /* a letter for each parameter */
} cg_signature;

/* A quick test on the mangled name, so that most kernels need not be demangled. */
bool cg_may_be_known_kernel(const char *mangled);

cg_signature cg_recognise_kernel(const char *demangled);

/* Returns how many operands it filled in: 0 if the arguments do not bear out the layout. */
size_t cg_read_operands(const cg_signature *signature, void *const *arguments, dim3 grid,
                        cg_operand operands[CG_MAX_OPERANDS]);
