/* Recognises PyTorch's dispatcher and its backward pass in stacks. backward() runs its kernels on a
 * thread of PyTorch's own, while the user's thread waits. */
#pragma once

#include "core/report/finding.h"
#include "core/report/names.h"

/* Whether this native function says nothing about which operation was running. */
bool cg_is_dispatcher_function(const char *qualified_name);

/* Whether a thread with this innermost Python frame is waiting in backward(). */
bool cg_is_backward_entry(const cg_frame *frame);

/* Whether the threads that run a backward pass for Python start in this file. */
bool cg_module_runs_autograd(const char *path);

bool cg_is_in_backward(const cg_stack *native);

/* The class of the innermost autograd node on the stack, or an empty name. */
cg_name cg_backward_node_name(const cg_stack *native);

/* Adds the autograd node that the finding's native stack shows, if there is one. */
void cg_name_backward_op(cg_finding *finding);

/* Says that the finding's line is the call of backward(). */
void cg_note_backward_site(cg_finding *finding);
