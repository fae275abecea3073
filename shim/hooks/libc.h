/* The C library's own versions of the functions that the shim hooks. */
#pragma once

#include <stdatomic.h>

#include "core/loader/targets.h"

/* Defines next_NAME(), which returns the function that a call would have reached without the shim,
 * or NULL. It is looked up at start-up, because a signal handler or a child of vfork cannot do
 * that, and on first use if another library's constructor comes first. */
#define CG_DEFINE_NEXT(name, type)                                     \
    static type *next_##name(void) {                                   \
        static const cg_import import = {#name, NULL};                 \
        static _Atomic(type *) function;                               \
        static atomic_bool is_known;                                   \
        if (!is_known) {                                               \
            function = (type *)cg_resolve_target(NULL, &import, NULL); \
            is_known = true;                                           \
        }                                                              \
        return function;                                               \
    }                                                                  \
    __attribute__((constructor)) static void find_##name(void) {       \
        next_##name();                                                 \
    }
