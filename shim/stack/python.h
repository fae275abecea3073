/* Python stacks, read without the GIL or any other lock. Frames are copied into the arena,
 * innermost first. The stack is empty if the interpreter is absent, unknown or shutting down. */
#pragma once

#include "report/finding.h"

/* The calling thread's stack. */
cg_stack cg_python_stack(cg_arena *arena);

/* The stack of the one other thread that waits in PyTorch's backward(). Empty if there are
 * several, since nothing tells whose work the calling thread is doing. */
cg_stack cg_python_stack_in_backward(cg_arena *arena);
