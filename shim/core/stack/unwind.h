/* The calling thread's return addresses, and where its stack keeps them. */
#pragma once

#include "core/base/common.h"

#define CG_MAX_RETURNS 128

typedef struct {
    uintptr_t address;
    /* The words of the stack among which the callee saved it. */
    const uintptr_t *saved_from, *saved_until;
} cg_return;

/* Innermost first, from the first frame outside the shim. Returns how many. Takes microseconds. */
size_t cg_unwind(cg_return returns[CG_MAX_RETURNS]);

/* Whether this word of the stack is the address. aarch64 may have signed it in its top bits. */
static inline bool cg_is_saved_return(uintptr_t word, uintptr_t address) {
    return (word ^ address) << 16 == 0;
}

bool cg_is_shim_code(uintptr_t address);
