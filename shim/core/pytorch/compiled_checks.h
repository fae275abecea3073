/* The index tensors that a kernel of torch.compile checks, as its generated source shows them. Only
 * an index that is loaded whole, straight from an argument, is recognised. */
#pragma once

#include "core/probe/operand.h"
#include "core/report/finding.h"

typedef struct {
    size_t count;
    struct cg_compiled_check {
        cg_operand operand; /* without its address, and perhaps without its size */
        int pointer;        /* the position of its argument */
        int numel;          /* that of a 32-bit argument which gives the size, or -1 */
        int64_t divisor;    /* of that argument */
    } list[CG_MAX_OPERANDS];
} cg_compiled_checks;

/* A quick test on the name. */
bool cg_may_check_indices(const char *kernel);

/* `python` is the stack of the launch. This reads a file. */
void cg_find_compiled_checks(const char *kernel, const cg_stack *python,
                             cg_compiled_checks *checks);

/* Returns how many operands it filled in. */
size_t cg_read_compiled_operands(const cg_compiled_checks *checks, void *const *arguments,
                                 cg_operand operands[CG_MAX_OPERANDS]);
