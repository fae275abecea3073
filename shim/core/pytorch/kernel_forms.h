/* The table of known kernels, which operands.c reads. */
#pragma once

#include "core/pytorch/operands.h"

typedef struct {
    const struct cg_kernel_form *form;
    const cg_signature *signature;
    void *const *arguments;
    dim3 grid;
} cg_launch_arguments;

typedef struct cg_kernel_form {
    const char *name; /* without scopes and template arguments */
    const char *mark; /* a part of the demangled name that must be there too, or NULL */
    /* A letter for each parameter. p: a pointer. b: bool. i, u: int, unsigned. l, m: long, unsigned
     * long. n: any of those four. A: a tensor accessor. D: a THCDeviceTensor. T, U: a TensorInfo
     * with 32-bit or 64-bit sizes; t: either. V: an array of three pointers. F: a lambda. ?:
     * anything. */
    const char *types;
    size_t (*read)(const cg_launch_arguments *, cg_operand *);
    /* Parameter positions, or -1. */
    int tensor, count, limit, ignored;
    bool points_to_reals; /* its tensor is a plain pointer to floating-point values */
} cg_kernel_form;

/* Ends with a NULL name. */
extern const cg_kernel_form cg_kernel_forms[];
