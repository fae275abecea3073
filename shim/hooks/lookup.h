/* Driver functions that a program looks up instead of linking. The real lookup runs first, so the
 * driver chooses the version and the kind of default stream. Its result is replaced only if it is a
 * hooked export of the driver. */
#pragma once

#include <stdatomic.h>

#include "core/base/common.h"

/* WSL2 has two driver libraries, so one name can have two addresses. */
#define CG_WRAPPERS_PER_CALL 2

typedef struct cg_driver_call {
    const char *symbol;
    void *wrappers[CG_WRAPPERS_PER_CALL];
    _Atomic(void *) *targets; /* what each of them calls; NULL while it is unused */
} cg_driver_call;

/* Returns the wrapper for `address` from `calls`, or else `address` itself. `name` is what the
 * program asked for: the export's name, or its start. */
void *cg_wrap_driver_function(const cg_driver_call *calls, const char *name, void *address);

/* Frees the wrappers of a driver that has been unloaded. */
void cg_release_stale_wrappers(const cg_driver_call *calls);
