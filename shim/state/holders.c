#include "state/holders.h"

#include "core/base/pointer_map.h"
#include "state/callsite_cache.h"

#define MAX_SLOTS 8192
#define MAX_WITH_SITES 4096 /* the rest of the room is for memory that has no site */

typedef struct {
    const void *key;
    cg_holder_id id;
    size_t bytes, blocks;
} total;

static cg_pointer_map totals = {.entry_size = sizeof(total), .max_slots = MAX_SLOTS};

static const void *key_of(cg_holder_id holder) {
    return (const void *)((uintptr_t)holder.site << 32 | (uintptr_t)holder.context << 1 | 1);
}

bool cg_add_held(cg_holder_id *holder, size_t bytes) {
    total *held = cg_map_find(&totals, key_of(*holder));
    if (!held && totals.count >= MAX_WITH_SITES)
        holder->site = 0;
    held = held ? held : cg_map_put(&totals, key_of(*holder));
    if (!held)
        return false;
    held->id = *holder;
    held->bytes += bytes;
    held->blocks++;
    return true;
}

void cg_remove_held(cg_holder_id holder, size_t bytes) {
    total *held = cg_map_find(&totals, key_of(holder));
    if (!held || held->bytes < bytes)
        return;
    held->bytes -= bytes;
    held->blocks--;
}

static void insert_if_among_largest(cg_holders *largest, const total *one) {
    size_t at = largest->count < CG_MAX_HOLDERS ? largest->count++ : CG_MAX_HOLDERS;
    for (; at > 0 && largest->list[at - 1].bytes < one->bytes; at--)
        if (at < CG_MAX_HOLDERS)
            largest->list[at] = largest->list[at - 1];
    if (at < CG_MAX_HOLDERS)
        largest->list[at] = (struct cg_holder){one->id.site, one->bytes, one->blocks};
}

size_t cg_count_held(uint16_t context, cg_holders *largest) {
    size_t bytes = 0;
    for (size_t slot = 0; slot < totals.slot_count; slot++) {
        const total *one = cg_map_slot(&totals, slot);
        if (!one->key || !one->blocks || one->id.context != context)
            continue;
        bytes += one->bytes;
        if (one->id.site)
            insert_if_among_largest(largest, one);
    }
    return bytes;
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

void cg_locate_holders(const cg_holders *largest, cg_arena *arena, cg_memory_facts *memory) {
    cg_allocation_site found[CG_MAX_HOLDERS];
    size_t count = 0;
    for (const struct cg_holder *one = largest->list; one < largest->list + largest->count; one++) {
        cg_frame line = cg_locate_site(arena, one->site, false);
        add_site(found, &count, (cg_allocation_site){line, one->bytes, one->blocks});
    }
    for (size_t i = 0; i < count && i < CG_COUNT(memory->sites); i++)
        memory->sites[memory->site_count++] = found[i];
}

void cg_abandon_holders(void) {
    cg_map_abandon(&totals);
}
