/* A hash table with linear probing. Each entry starts with its key, a pointer that is not NULL. To
 * create one, set the two sizes and zero the rest. Entries move when the table changes. It is not
 * thread-safe. */
#pragma once

#include "core/base/common.h"

typedef struct {
    size_t entry_size;
    size_t max_slots; /* a power of two; three quarters of them can be used */
    char *slots;
    size_t slot_count, count;
} cg_pointer_map;

static inline void *cg_map_slot(const cg_pointer_map *map, size_t index) {
    return map->slots + index * map->entry_size;
}

static inline const void *cg_map_key_of(const void *entry) {
    return *(const void *const *)entry;
}

/* Returns the key's entry, or the empty slot where it would go. */
static inline void *cg_map_slot_for(const cg_pointer_map *map, const void *key) {
    for (size_t index = cg_pointer_slot(key, map->slot_count);;
         index = (index + 1) & (map->slot_count - 1)) {
        void *entry = cg_map_slot(map, index);
        if (cg_map_key_of(entry) == key || !cg_map_key_of(entry))
            return entry;
    }
}

/* Returns NULL if there is no such entry. */
static inline void *cg_map_find(const cg_pointer_map *map, const void *key) {
    void *entry = map->slot_count && key ? cg_map_slot_for(map, key) : NULL;
    return entry && cg_map_key_of(entry) ? entry : NULL;
}

/* Finds the entry, or adds a zeroed one with this key. Returns NULL if there is no room. */
void *cg_map_put(cg_pointer_map *map, const void *key);

void cg_map_remove(cg_pointer_map *map, void *entry);
void cg_map_clear(cg_pointer_map *map);

/* Empties a table that may be half written, without touching its memory. */
static inline void cg_map_abandon(cg_pointer_map *map) {
    *map = (cg_pointer_map){map->entry_size, map->max_slots};
}
