/* torch.compile replaces a function's code with one call of a graph. The function's frame then has
 * the line of its `def`, or of some statement, whichever kernel is running. */
#pragma once

#include "core/stack/candidates.h"

/* Whether `user`, which may be NULL or a frame of another stack, is such a frame. */
bool cg_runs_compiled_graph(const cg_stack *stack, const cg_frame *user);

/* Adds the function's lines that the kernel may have been made from. Returns true if the function
 * has just one statement, so that the line is certain. */
bool cg_find_compiled_lines(const cg_stack *stack, const cg_frame *user, cg_candidates *lines);
