/* A tensor on the device that a kernel checks, with the bounds that its values must keep. */
#pragma once

#include "core/base/common.h"

/* Weights are sampled from, and need not sum to 1. */
typedef enum { CG_LABELS, CG_INDICES, CG_PROBABILITIES, CG_WEIGHTS } cg_operand_kind;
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
    int64_t ignored;
    bool has_ignored;     /* as labels always have */
    bool may_be_negative; /* counting from the end */
} cg_operand;

size_t cg_element_size(cg_element element);

/* The bytes from an operand's first element to the end of its last. 0 if it is empty or absurd. */
size_t cg_operand_span(const cg_operand *operand);
