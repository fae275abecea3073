/* The process's contexts, and which of them is the calling thread's. Thread-safe. */
#pragma once

#include "state/pinned.h"
#include "state/thread.h"

#define CG_MAX_GPUS 64
#define CG_MAX_CONTEXTS 256

/* A fault, memory and a reset each belong to one of these. A green context has none of its own, but
 * shares its GPU's primary context's. Records are reused, never freed. */
typedef struct cg_context {
    _Atomic(void *) handle;      /* NULL if it is not known to exist */
    atomic_int gpu;              /* -1 if not known */
    atomic_int fault;            /* the error that it was last reported for, until it works again */
    atomic_bool was_reset;       /* since that fault */
    atomic_uint faults_survived; /* the number of faults that came before it last worked */
    cg_pinned pinned;
} cg_context;

/* The primary contexts come first, by GPU. */
extern cg_context cg_contexts[CG_MAX_CONTEXTS];

/* Rises whenever a context is destroyed, or one is made that is not a GPU's primary one. */
extern atomic_uint cg_context_changes;

void *cg_query_context(cg_thread *thread);

/* The handle, or NULL. Asking the driver is a good part of what a launch costs the shim, so a
 * process that can have only one context is asked once. A thread that has let go of that one may
 * still be given it. */
CG_INLINE void *cg_context_of(cg_thread *thread) {
    unsigned changes = atomic_load_explicit(&cg_context_changes, memory_order_relaxed);
    return thread->only_context && thread->only_context_since == changes ? thread->only_context
                                                                         : cg_query_context(thread);
}

cg_context *cg_learn_context(cg_thread *thread, void *current);

/* The record of the thread's current context. Never NULL: those that cannot be told apart share
 * one with no handle. */
CG_INLINE cg_context *cg_record_of_context(cg_thread *thread, void *current) {
    unsigned changes = atomic_load_explicit(&cg_context_changes, memory_order_relaxed);
    return current && thread->known_context == current && thread->known_context_since == changes
               ? thread->known_record
               : cg_learn_context(thread, current);
}

CG_INLINE cg_context *cg_current_record(cg_thread *thread) {
    return cg_record_of_context(thread, cg_context_of(thread));
}

/* NULL if the handle has not been seen. A green context is found by either of its handles. */
cg_context *cg_find_context(const void *handle);

/* NULL if there is no such GPU. */
cg_context *cg_primary_context(int gpu);

/* A short name for a record. */
uint16_t cg_context_number(const cg_context *context);

bool cg_is_primary(const cg_context *context);
bool cg_may_have_several_contexts(void);

void cg_add_context(void *handle, int gpu);
void cg_add_green_context(const cg_driver *driver, void *green, int gpu);

/* Returns the handle by which its streams know it, or NULL if this is no green context. */
void *cg_remove_green_context(const void *green);

/* It was reset or destroyed. */
void cg_end_context(cg_context *context);

void cg_contexts_after_fork(void);
