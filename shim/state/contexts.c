#include "state/contexts.h"

#include "core/base/lock.h"

#define MAX_GREEN_CONTEXTS 256

typedef struct {
    const void *green; /* NULL if vacant */
    void *handle;      /* as an ordinary context */
    int gpu;
} green_context;

cg_context cg_contexts[CG_MAX_CONTEXTS];
CG_READ_MOSTLY atomic_uint cg_context_changes;

static atomic_bool may_have_several;
static cg_context unknown = {.gpu = -1};
static cg_lock lock;
static green_context greens[MAX_GREEN_CONTEXTS];
static atomic_bool has_greens;

void *cg_query_context(cg_thread *thread) {
    const cg_driver *driver = cg_refresh_driver(&thread->driver);
    thread->only_context_since = cg_context_changes;
    void *context = cg_current_context(driver);
    int gpus = 0;
    if (context && !may_have_several &&
        !(CG_DRIVER_OK(driver, cuDeviceGetCount, &gpus) && gpus == 1))
        may_have_several = true;
    thread->only_context = may_have_several ? NULL : context;
    return context;
}

cg_context *cg_primary_context(int gpu) {
    return gpu >= 0 && gpu < CG_MAX_GPUS ? &cg_contexts[gpu] : NULL;
}

uint16_t cg_context_number(const cg_context *context) {
    return context == &unknown ? CG_MAX_CONTEXTS : (uint16_t)(context - cg_contexts);
}

bool cg_is_primary(const cg_context *context) {
    return context == cg_primary_context(context->gpu);
}

bool cg_may_have_several_contexts(void) {
    return may_have_several;
}

cg_context *cg_find_context(const void *handle) {
    for (cg_context *one = cg_contexts; handle && one < cg_contexts + CG_MAX_CONTEXTS; one++)
        if (one->handle == handle)
            return one;
    if (!handle || !has_greens)
        return NULL;
    cg_context *primary = NULL;
    cg_lock_take(&lock);
    for (green_context *one = greens; one < greens + MAX_GREEN_CONTEXTS; one++)
        if (one->green && (one->handle == handle || one->green == handle))
            primary = cg_primary_context(one->gpu);
    cg_lock_release(&lock);
    return primary;
}

/* One that no hook saw being made is a primary one. Its GPU is asked for now, because a lost
 * context may not say. */
cg_context *cg_learn_context(cg_thread *thread, void *current) {
    unsigned changes = cg_context_changes;
    cg_context *context = cg_find_context(current);
    int gpu = current && !context ? cg_current_gpu(cg_refresh_driver(&thread->driver)) : -1;
    if (cg_primary_context(gpu)) {
        context = cg_primary_context(gpu);
        context->gpu = gpu;
        context->handle = current;
    }
    if (!context)
        return &unknown;
    thread->known_context = current;
    thread->known_context_since = changes;
    return thread->known_record = context;
}

void cg_add_context(void *handle, int gpu) {
    cg_lock_take(&lock);
    cg_context *vacant = cg_contexts + CG_MAX_GPUS;
    while (vacant < cg_contexts + CG_MAX_CONTEXTS && vacant->handle)
        vacant++;
    if (vacant < cg_contexts + CG_MAX_CONTEXTS) {
        vacant->gpu = gpu;
        vacant->fault = 0;
        vacant->handle = handle;
    }
    cg_lock_release(&lock);
    may_have_several = true;
    cg_context_changes++;
}

void cg_add_green_context(const cg_driver *driver, void *green, int gpu) {
    CUcontext handle;
    if (!cg_primary_context(gpu) || !CG_DRIVER_OK(driver, cuCtxFromGreenCtx, &handle, green))
        return;
    cg_primary_context(gpu)->gpu = gpu;
    cg_lock_take(&lock);
    green_context *vacant = greens;
    while (vacant < greens + MAX_GREEN_CONTEXTS - 1 && vacant->green)
        vacant++;
    *vacant = (green_context){green, handle, gpu};
    cg_lock_release(&lock);
    has_greens = may_have_several = true;
    cg_context_changes++;
}

void *cg_remove_green_context(const void *green) {
    void *handle = NULL;
    cg_lock_take(&lock);
    for (green_context *one = greens; one < greens + MAX_GREEN_CONTEXTS; one++) {
        if (green && one->green == green) {
            handle = one->handle;
            one->green = NULL;
        }
    }
    cg_lock_release(&lock);
    cg_context_changes++;
    return handle;
}

void cg_end_context(cg_context *context) {
    context->was_reset = true;
    cg_forget_pinning(&context->pinned);
    context->handle = NULL;
    cg_context_changes++;
}

void cg_contexts_after_fork(void) {
    cg_lock_reset(&lock);
}
