/* torch.compile replaces a function's code with one call of a graph. The function's frame then has
 * the line of its `def`, or of some statement, whichever kernel is running. */
#pragma once

#include "core/stack/candidates.h"

/* Whether the function is named as those are that Inductor generates to launch its kernels. */
static inline bool cg_is_generated_call(const cg_frame *frame) {
    return cg_equal(frame->function, "call") || cg_starts_with(frame->function, "partition_");
}

/* Whether `user`, which may be NULL or a frame of another stack, is such a frame. */
bool cg_runs_compiled_graph(const cg_stack *stack, const cg_frame *user);

/* Adds the function's lines that the kernel may have been made from. Returns true if the function
 * has just one statement, so that the line is certain. */
bool cg_find_compiled_lines(const cg_stack *stack, const cg_frame *user, cg_candidates *lines);
