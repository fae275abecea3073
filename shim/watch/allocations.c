#include "watch/allocations.h"

#include <stdlib.h>

#include "base/lock.h"
#include "base/pointer_map.h"
#include "stack/site.h"
#include "watch/control.h"
#include "watch/thread.h"

#define SMALLEST_TRACED (1 << 20) /* a trace costs more than a small allocation does */
#define MOST_SITES 256
#define MOST_SITES_READ 12

/* Their blocks are reused with no CUDA call, so the line that allocated one may be innocent. */
static const char *const caching_allocators[] = {
    "libc10_cuda", "libtorch",       "libcaffe2", "/cupy",  "tensorflow",
    "/jax",        "libonnxruntime", "paddle",    "librmm", NULL};

typedef struct {
    cg_trace *trace; /* NULL for what has no site: small blocks, and those of a cache */
    const void *context;
    size_t bytes, blocks;
} site;

typedef struct {
    const void *handle;
    size_t bytes;
    site *owner;
} block;

atomic_bool cg_tracks_blocks, cg_missed_blocks;

static cg_lock lock;
static cg_pointer_map blocks = {.entry_size = sizeof(block), .most_slots = 1 << 18};
static site sites[MOST_SITES];
static atomic_bool has_cache;

static bool is_from_cache(const cg_call *call) {
    cg_thread *thread = call->thread;
    cg_module module;
    if (thread->last_allocator != call->caller) {
        thread->last_allocator = call->caller;
        thread->last_allocator_caches = cg_module_at(call->caller, &module) &&
                                        cg_any(cg_contains, module.path, caching_allocators);
    }
    return thread->last_allocator_caches;
}

static site *site_for(cg_trace *trace, const void *context) {
    site *vacant = NULL;
    for (site *one = sites; one < sites + MOST_SITES; one++) {
        if (one->blocks && one->context == context &&
            cg_trace_hash(one->trace) == cg_trace_hash(trace))
            return one;
        /* The last few are kept for the blocks that have no site. */
        if (!one->blocks && !vacant && (!trace || one < sites + MOST_SITES - 32))
            vacant = one;
    }
    if (!vacant)
        return trace ? site_for(NULL, context) : NULL;
    cg_release_trace(vacant->trace);
    *vacant = (site){cg_share_trace(trace), context, 0, 0};
    return vacant;
}

static void remove_block(const void *handle) {
    block *freed = cg_map_find(&blocks, handle);
    if (!freed)
        return;
    freed->owner->bytes -= freed->bytes;
    freed->owner->blocks--;
    cg_map_remove(&blocks, freed);
}

void cg_track_allocation(const cg_call *call) {
    /* Managed memory and arrays have no size on the GPU to count, and a pool keeps what is freed.
     */
    bool is_off = cg_current_mode() == CG_MODE_OFF;
    if (is_off || !call->out || call->is_pooled)
        cg_missed_blocks = true;
    if (is_off || !call->out || !*call->out)
        return;
    atomic_store_explicit(&cg_tracks_blocks, true, memory_order_relaxed);
    bool cached = is_from_cache(call);
    if (cached)
        has_cache = true;
    cg_trace *trace = !cached && call->bytes >= SMALLEST_TRACED ? cg_trace_here() : NULL;
    const void *context = cg_current_context(cg_driver_of(call));

    cg_lock_take(&lock);
    remove_block(*call->out); /* freed by a route that is not hooked */
    site *owner = site_for(trace, context);
    block *added = owner ? cg_map_put(&blocks, *call->out) : NULL;
    if (added) {
        *added = (block){*call->out, call->bytes, owner};
        owner->bytes += call->bytes;
        owner->blocks++;
    } else {
        cg_missed_blocks = true;
    }
    cg_lock_release(&lock);
    cg_release_trace(trace);
}

void cg_track_free(const void *handle) {
    cg_lock_take(&lock);
    remove_block(handle);
    cg_lock_release(&lock);
}

void cg_forget_allocations(const void *context) {
    cg_lock_take(&lock);
    /* Removing one may move another into its slot. */
    for (size_t slot = 0; slot < blocks.slot_count;) {
        const block *one = cg_map_slot(&blocks, slot);
        if (one->handle && (!context || one->owner->context == context))
            remove_block(one->handle);
        else
            slot++;
    }
    cg_missed_blocks = cg_missed_blocks || !context;
    cg_lock_release(&lock);
}

static int largest_first(const void *left, const void *right) {
    size_t a = ((const site *)left)->bytes;
    size_t b = ((const site *)right)->bytes;
    return (a < b) - (a > b);
}

/* Different stacks that end in one line count as one site. */
static void add_site(cg_allocation_site *found, size_t *count, cg_allocation_site one) {
    size_t at = 0;
    while (at < *count && !cg_is_same_place(&found[at].site, &one.site))
        at++;
    if (at < *count) {
        one.bytes += found[at].bytes;
        one.blocks += found[at].blocks;
    } else {
        ++*count;
    }
    for (; at > 0 && found[at - 1].bytes < one.bytes; at--)
        found[at] = found[at - 1];
    found[at] = one;
}

void cg_describe_allocations(const cg_call *failed, cg_arena *arena, cg_memory_facts *memory) {
    const void *context = cg_current_context(cg_driver_of(failed));
    site held[MOST_SITES];
    size_t count = 0;
    cg_lock_take(&lock);
    for (site *one = sites; one < sites + MOST_SITES; one++) {
        if (!one->blocks || one->context != context)
            continue;
        memory->held += one->bytes;
        if (cg_share_trace(one->trace))
            held[count++] = *one;
    }
    cg_lock_release(&lock);
    memory->knows_held = true;
    memory->held_is_partial = cg_missed_blocks || cg_some_thread_unwatched();
    memory->in_cache = is_from_cache(failed);
    memory->has_cache = has_cache || memory->in_cache;

    qsort(held, count, sizeof *held, largest_first);
    cg_allocation_site found[MOST_SITES_READ];
    size_t found_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (i < MOST_SITES_READ)
            add_site(found, &found_count,
                     (cg_allocation_site){
                         cg_site_of(arena, held[i].trace, NULL, held[i].trace->python.count == 0),
                         held[i].bytes, held[i].blocks});
        cg_release_trace(held[i].trace);
    }
    for (size_t i = 0; i < found_count && i < CG_COUNT(memory->sites); i++)
        memory->sites[memory->site_count++] = found[i];
}

void cg_allocations_after_fork(void) {
    /* A child that can use CUDA at all has inherited no memory. */
    if (cg_lock_reset(&lock))
        cg_map_abandon(&blocks);
}
