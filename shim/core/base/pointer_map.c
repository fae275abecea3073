#include "core/base/pointer_map.h"

#include <stdlib.h>

#define FIRST_SLOT_COUNT 256

static bool grow_if_needed(cg_pointer_map *map) {
    if (map->count * 4 < map->slot_count * 3)
        return true;
    cg_pointer_map grown = *map;
    grown.slot_count = map->slot_count ? map->slot_count * 2 : FIRST_SLOT_COUNT;
    grown.slots =
        grown.slot_count <= map->max_slots ? calloc(grown.slot_count, map->entry_size) : NULL;
    if (!grown.slots)
        return false;
    for (size_t i = 0; i < map->slot_count; i++)
        if (cg_map_key_of(cg_map_slot(map, i)))
            memcpy(cg_map_slot_for(&grown, cg_map_key_of(cg_map_slot(map, i))), cg_map_slot(map, i),
                   map->entry_size);
    free(map->slots);
    *map = grown;
    return true;
}

void *cg_map_put(cg_pointer_map *map, const void *key) {
    void *entry = cg_map_find(map, key);
    if (entry || !key || !grow_if_needed(map))
        return entry;
    map->count++;
    return memcpy(cg_map_slot_for(map, key), (const void *)&key, sizeof key);
}

/* Backward-shift deletion: a later entry in the same cluster moves into the gap, unless that would
 * put it before its home slot. */
void cg_map_remove(cg_pointer_map *map, void *entry) {
    size_t mask = map->slot_count - 1;
    size_t gap = (size_t)((char *)entry - map->slots) / map->entry_size;
    for (size_t next = (gap + 1) & mask; cg_map_key_of(cg_map_slot(map, next));
         next = (next + 1) & mask) {
        size_t home = cg_pointer_slot(cg_map_key_of(cg_map_slot(map, next)), map->slot_count);
        if (((next - home) & mask) >= ((next - gap) & mask)) {
            memcpy(cg_map_slot(map, gap), cg_map_slot(map, next), map->entry_size);
            gap = next;
        }
    }
    memset(cg_map_slot(map, gap), 0, map->entry_size);
    map->count--;
}

void cg_map_clear(cg_pointer_map *map) {
    free(map->slots);
    cg_map_abandon(map);
}
