#include "state/allocations.h"

#include "core/base/lock.h"
#include "core/base/pointer_map.h"
#include "core/stack/user_frame.h"
#include "state/callsite_cache.h"
#include "state/control.h"

/* A backtrace costs more than a small allocation does. */
#define MIN_BYTES_FOR_BACKTRACE (1 << 20)
#define MAX_SITES 256

/* Their blocks are reused with no CUDA call, so the line that allocated one may be innocent. */
static const char *const caching_allocators[] = {
    "libc10_cuda", "libtorch",       "libcaffe2", "/cupy",  "tensorflow",
    "/jax",        "libonnxruntime", "paddle",    "librmm", NULL};

typedef struct {
    cg_backtrace *backtrace; /* NULL for what has no site: small blocks, and those of a cache */
    const cg_context *context;
    size_t bytes, blocks;
} site;

typedef struct {
    const void *handle;
    size_t bytes;
    site *owner;
    size_t references; /* virtual memory is freed once it is both released and unmapped */
} block;

typedef struct {
    const void *address;
    size_t bytes;
    const void *handle;
} mapping;

atomic_bool cg_tracks_blocks, cg_missed_blocks;

static cg_lock lock;
static cg_pointer_map blocks = {.entry_size = sizeof(block), .max_slots = 1 << 18};
static cg_pointer_map mappings = {.entry_size = sizeof(mapping), .max_slots = 1 << 18};
static site sites[MAX_SITES];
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

static site *site_for(cg_backtrace *backtrace, const cg_context *context) {
    site *vacant = NULL;
    for (site *one = sites; one < sites + MAX_SITES; one++) {
        if (one->blocks && one->context == context &&
            cg_backtrace_hash(one->backtrace) == cg_backtrace_hash(backtrace))
            return one;
        /* The last few are kept for the blocks that have no site. */
        if (!one->blocks && !vacant && (!backtrace || one < sites + MAX_SITES - 32))
            vacant = one;
    }
    if (!vacant)
        return backtrace ? site_for(NULL, context) : NULL;
    cg_release_backtrace(vacant->backtrace);
    *vacant = (site){cg_retain_backtrace(backtrace), context, 0, 0};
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

static void release_block(const void *handle) {
    block *released = cg_map_find(&blocks, handle);
    if (released && --released->references == 0)
        remove_block(handle);
}

cg_context *cg_owner_of_memory(const cg_call *call) {
    cg_context *current = cg_current_record(call->thread);
    const CUmemAllocationProp *named =
        call->hook->role == CG_ROLE_ALLOCATE ? call->properties : NULL;
    if (!named || named->location.type != CU_MEM_LOCATION_TYPE_DEVICE)
        return named ? NULL : current;
    cg_context *primary = cg_primary_context(named->location.id);
    if (!primary || current->gpu == named->location.id)
        return current;
    primary->gpu = named->location.id;
    return primary;
}

void cg_track_allocation(cg_call *call) {
    /* Managed memory and arrays have no size on the GPU to count, and a pool keeps what is freed.
     */
    bool is_off = cg_current_mode() == CG_MODE_OFF;
    if (is_off || !call->out || call->is_pooled)
        cg_missed_blocks = true;
    const cg_context *context =
        is_off || !call->out || !*call->out ? NULL : cg_owner_of_memory(call);
    if (!context)
        return;
    atomic_store_explicit(&cg_tracks_blocks, true, memory_order_relaxed);
    bool cached = is_from_cache(call);
    if (cached)
        has_cache = true;
    cg_backtrace *backtrace =
        !cached && call->bytes >= MIN_BYTES_FOR_BACKTRACE ? cg_backtrace_of_call(call) : NULL;

    cg_lock_take(&lock);
    remove_block(*call->out); /* freed by a route that is not hooked */
    site *owner = site_for(backtrace, context);
    block *added = owner ? cg_map_put(&blocks, *call->out) : NULL;
    if (added) {
        *added = (block){*call->out, call->bytes, owner, 1};
        owner->bytes += call->bytes;
        owner->blocks++;
    } else {
        cg_missed_blocks = true;
    }
    cg_lock_release(&lock);
    cg_release_backtrace(backtrace);
}

void cg_track_free(const void *handle) {
    cg_lock_take(&lock);
    release_block(handle);
    cg_lock_release(&lock);
}

void cg_track_mapping(cg_call *call) {
    cg_lock_take(&lock);
    block *kept = cg_map_find(&blocks, call->out ? *call->out : call->handle);
    mapping *added = kept && call->address ? cg_map_put(&mappings, call->address) : NULL;
    if (added)
        *added = (mapping){call->address, call->bytes, call->handle};
    if (kept && (added || call->out))
        kept->references++;
    else if (kept)
        cg_missed_blocks = true;
    cg_lock_release(&lock);
}

void cg_track_unmapping(const char *address, size_t bytes) {
    cg_lock_take(&lock);
    mapping *one;
    for (size_t done = 0; done < bytes && (one = cg_map_find(&mappings, address + done));) {
        done += one->bytes;
        release_block(one->handle);
        cg_map_remove(&mappings, one);
    }
    cg_lock_release(&lock);
}

void cg_forget_allocations(const cg_context *context) {
    cg_lock_take(&lock);
    /* Removing one may move another into its slot. */
    for (size_t slot = 0; slot < blocks.slot_count;) {
        const block *one = cg_map_slot(&blocks, slot);
        if (one->handle && one->owner->context == context)
            remove_block(one->handle);
        else
            slot++;
    }
    cg_lock_release(&lock);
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

/* Keeps the list in order, the largest first. */
static void insert_if_among_largest(cg_holders *largest, const site *one) {
    size_t at = largest->count < CG_MAX_HOLDERS ? largest->count++ : CG_MAX_HOLDERS;
    for (; at > 0 && largest->list[at - 1].bytes < one->bytes; at--)
        if (at < CG_MAX_HOLDERS)
            largest->list[at] = largest->list[at - 1];
    if (at < CG_MAX_HOLDERS)
        largest->list[at] = (struct cg_holder){one->backtrace, one->bytes, one->blocks};
}

void cg_count_allocations(const cg_call *failed, cg_memory_facts *memory, cg_holders *largest) {
    const cg_context *context = cg_current_record(failed->thread);
    cg_lock_take(&lock);
    for (const site *one = sites; one < sites + MAX_SITES; one++) {
        if (!one->blocks || one->context != context)
            continue;
        memory->held += one->bytes;
        if (one->backtrace)
            insert_if_among_largest(largest, one);
    }
    for (size_t i = 0; i < largest->count; i++)
        cg_retain_backtrace(largest->list[i].backtrace);
    cg_lock_release(&lock);
    memory->knows_held = true;
    memory->held_is_partial = cg_missed_blocks || cg_some_thread_unwatched();
    memory->in_cache = is_from_cache(failed);
    memory->has_cache = has_cache || memory->in_cache;
}

void cg_locate_holders(const cg_holders *largest, cg_arena *arena, cg_memory_facts *memory) {
    cg_allocation_site found[CG_MAX_HOLDERS];
    size_t count = 0;
    for (const struct cg_holder *one = largest->list; one < largest->list + largest->count; one++) {
        cg_frame line = cg_site_of(arena, one->backtrace, NULL, one->backtrace->python.count == 0);
        add_site(found, &count, (cg_allocation_site){line, one->bytes, one->blocks});
    }
    for (size_t i = 0; i < count && i < CG_COUNT(memory->sites); i++)
        memory->sites[memory->site_count++] = found[i];
}

void cg_allocations_after_fork(void) {
    /* A child that can use CUDA at all has inherited no memory. */
    if (!cg_lock_reset(&lock))
        return;
    cg_map_abandon(&blocks);
    cg_map_abandon(&mappings);
}
