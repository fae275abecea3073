/* A call that ends a function may be compiled as a jump, and then that function is not on the
 * stack. This file finds the function among the tail calls in the debug information. */
#pragma once

#include "core/stack/candidates.h"

typedef struct {
    cg_stack callers[CG_MAX_CANDIDATES]; /* each with its inlined frames, innermost first */
    size_t count;
    bool is_complete; /* no other code can have made the jump */
} cg_tail_calls;

/* Finds the tail calls that may have happened between `caller` and `stub`. `stub` is the frame of a
 * launch stub, and has a file. There are none if `caller` made the launch itself. */
cg_tail_calls cg_find_jumps_to_stub(cg_arena *arena, const cg_frame *stub, const cg_frame *caller,
                                    const char *kernel);

/* Finds the tail calls to a CUDA function whose caller on the stack is the C++ standard library.
 * Use it only for a call that this process made. */
cg_tail_calls cg_find_jumps_to_api(cg_arena *arena, const char *api, const cg_frame *caller);
