/* Python stacks, read without the GIL or any other lock. Frames are copied into the arena,
 * innermost first. The stack is empty if the interpreter is absent, unknown or shutting down. */
#pragma once

#include "core/report/finding.h"

/* The calling thread's stack. */
cg_stack cg_python_stack(cg_arena *arena);

/* The stack of the one other thread that waits in PyTorch's backward(). Empty if there are
 * several, since nothing tells whose work the calling thread is doing. */
cg_stack cg_python_stack_in_backward(cg_arena *arena);

/* The stacks of the threads that are inside the threading module, as when they join a thread or
 * wait for a future. Returns how many, newest thread first. Past `capacity`, the oldest takes the
 * last place. */
size_t cg_python_stacks_in_wait(cg_arena *arena, cg_stack *stacks, size_t capacity);

/* Equal stacks have equal keys, which are far cheaper than the stacks. */

/* The calling thread's key, and its thread state. It takes no lock and makes no system call, so it
 * gives 0 until cg_python_stack has found the interpreter for this thread. So does an empty stack.
 */
uint64_t cg_python_key(const void **thread_state);

/* The key of another thread, which may be gone, if that waits in backward(). Otherwise 0. */
uint64_t cg_python_key_in_backward(const void *thread_state);

/* An address inside the interpreter, or NULL. */
const void *cg_python_address(void);
