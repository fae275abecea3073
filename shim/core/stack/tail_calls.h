/* A call that ends a function is compiled as a jump, so that function is not on the stack. This
 * finds it among the tail calls that the debug information lists. */
#pragma once

#include "core/stack/candidates.h"

typedef struct {
    cg_stack callers[CG_MAX_CANDIDATES]; /* each with its inlined frames, innermost first */
    size_t count;
    bool is_complete; /* no other code can have made the jump */
} cg_tail_calls;

/* The jumps that may lie between `stub`, a launch stub's frame with a file, and the frame after it
 * on the stack. There are none if that frame made the launch itself. */
cg_tail_calls cg_find_jumps_to_stub(cg_arena *arena, const cg_frame *stub, const cg_frame *caller,
                                    const char *kernel);

/* The jumps to a CUDA function that seems to have been called by the C++ library. Only for a call
 * that this process made. */
cg_tail_calls cg_find_jumps_to_api(cg_arena *arena, const char *api, const cg_frame *caller);
