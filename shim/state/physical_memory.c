#include "state/physical_memory.h"

#include "state/block_map.h"

typedef struct {
    const void *handle;
    size_t bytes, references;
    cg_holder_id holder;
} physical;

typedef struct {
    const void *address, *handle;
} mapping;

static cg_pointer_map handles = {.entry_size = sizeof(physical), .max_slots = CG_MAX_BLOCK_SLOTS};
static cg_pointer_map mappings = {.entry_size = sizeof(mapping), .max_slots = CG_MAX_BLOCK_SLOTS};

bool cg_add_physical(const void *handle, size_t bytes, cg_holder_id holder) {
    physical *added = cg_map_put(&handles, handle);
    if (!added)
        return false;
    if (added->references) /* it was freed by a call that is not hooked */
        cg_remove_held(added->holder, added->bytes);
    bool is_counted = cg_add_held(&holder, bytes);
    *added = (physical){handle, bytes, 1, holder};
    return is_counted;
}

void cg_retain_physical(const void *handle) {
    physical *known = cg_map_find(&handles, handle);
    if (known)
        known->references++;
}

void cg_release_physical(const void *handle) {
    physical *known = cg_map_find(&handles, handle);
    if (!known || --known->references > 0)
        return;
    cg_remove_held(known->holder, known->bytes);
    cg_map_remove(&handles, known);
}

bool cg_map_physical(const void *handle, const void *address) {
    physical *known = cg_map_find(&handles, handle);
    mapping *added = known ? cg_map_put(&mappings, address) : NULL;
    if (!added)
        return !known;
    added->handle = handle;
    known->references++;
    return true;
}

void cg_unmap_physical(const void *address) {
    mapping *known = cg_map_find(&mappings, address);
    if (!known)
        return;
    cg_release_physical(known->handle);
    cg_map_remove(&mappings, known);
}

void cg_abandon_physical(void) {
    cg_map_abandon(&handles);
    cg_map_abandon(&mappings);
}
