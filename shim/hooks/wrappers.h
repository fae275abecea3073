/* The wrappers that look-ups hand out in place of the driver's functions. */
#pragma once

#include <stdatomic.h>

#include "core/base/common.h"

/* WSL2 has two driver libraries, so one name can have two addresses. */
#define CG_WRAPPERS_PER_CALL 2

typedef struct {
    const char *symbol;
    void *wrappers[CG_WRAPPERS_PER_CALL];
    _Atomic(void *) *targets; /* what each of them calls; NULL while it is unused */
} cg_driver_call;

/* Ends with an entry whose symbol is NULL. */
extern const cg_driver_call cg_driver_calls[];
