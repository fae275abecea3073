/* Runs a Python function of the shim's own inside the job. This takes the GIL, so it is only for a
 * process whose GPU is lost. */
#pragma once

#include "core/base/arena.h"
#include "core/base/files.h"

#define CG_PYTHON_ARGUMENTS 3

/* Whether another thread could take the GIL while the calling one waits. */
bool cg_gil_may_be_free(void);

/* Runs the module `source`, which must be static, on a new thread. Calls its function with these
 * integers, and copies the bytes that it returns into the arena. The result is empty if that fails
 * or takes more than `timeout` nanoseconds. A thread that gets the GIL too late runs nothing. */
cg_bytes cg_call_python(cg_arena *arena, const char *source, const char *function,
                        const uint64_t arguments[CG_PYTHON_ARGUMENTS], uint64_t timeout);
