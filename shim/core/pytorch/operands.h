/* Where a known kernel's launch arguments keep the tensors that it checks, and their bounds. A
 * kernel is known by its name and parameter types. An unknown one gets nothing, never a guess. */
#pragma once

#include "core/loader/cuda_headers.h"

#include "core/base/common.h"

typedef enum { CG_LABELS, CG_INDICES, CG_PROBABILITIES } cg_operand_kind;
typedef enum { CG_UINT8, CG_INT32, CG_INT64, CG_HALF, CG_BFLOAT16, CG_FLOAT, CG_DOUBLE } cg_element;

#define CG_MAX_DIMS 25
#define CG_MAX_OPERANDS 4

typedef struct {
    cg_operand_kind kind;
    const char *name;    /* "target", "index" or "input" */
    const void *address; /* on the device */
    cg_element element;
    int dims;
    int64_t sizes[CG_MAX_DIMS], strides[CG_MAX_DIMS]; /* outermost first, in elements */
    int64_t limit;
    int64_t ignored;      /* labels only */
    bool may_be_negative; /* counting from the end */
} cg_operand;

/* How to read one kernel's arguments. Zeroed, it stands for an unknown kernel. */
typedef struct {
    const struct cg_kernel_form *form;
    cg_element element;
    char types[16]; /* a letter for each parameter */
} cg_signature;

/* A quick test on the mangled name, so that most kernels need not be demangled. */
bool cg_may_be_known_kernel(const char *mangled);

cg_signature cg_recognise_kernel(const char *demangled);

/* Returns how many operands it filled in: 0 if the arguments do not bear out the layout. */
size_t cg_read_operands(const cg_signature *signature, void *const *arguments, dim3 grid,
                        cg_operand operands[CG_MAX_OPERANDS]);

size_t cg_element_size(cg_element element);

/* The bytes from an operand's first element to the end of its last. 0 if it is empty or absurd. */
size_t cg_operand_span(const cg_operand *operand);
