/* The calling thread's context. Asking the driver is a good part of what a launch costs the shim,
 * so a process that can have only one context is asked once. */
#pragma once

#include "watch/thread.h"

/* Rises whenever a context is destroyed, or one is made that is not a GPU's primary one. */
extern atomic_uint cg_context_changes;

void *cg_ask_for_context(cg_thread *thread);

/* NULL if there is none. A thread that has let go of the only one may still be given it. */
CG_INLINE void *cg_context_of(cg_thread *thread) {
    unsigned changes = atomic_load_explicit(&cg_context_changes, memory_order_relaxed);
    return thread->only_context && thread->only_context_since == changes
               ? thread->only_context
               : cg_ask_for_context(thread);
}

void cg_note_extra_context(void);
