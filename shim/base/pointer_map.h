/* A hash table whose entries each start with their key, a pointer that is not NULL. Set the two
 * sizes and zero the rest. Entries move when the table changes. Not thread-safe. */
#pragma once

#include "base/common.h"

typedef struct {
    size_t entry_size;
    size_t most_slots; /* a power of two; three quarters of them can be used */
    char *slots;
    size_t slot_count, count;
} cg_pointer_map;

static inline void *cg_map_slot(const cg_pointer_map *map, size_t index) {
    return map->slots + index * map->entry_size;
}

/* Returns NULL if there is no such entry. */
void *cg_map_find(const cg_pointer_map *map, const void *key);

/* Finds the entry, or adds one that is zero but for its key. Returns NULL if there is no room. */
void *cg_map_put(cg_pointer_map *map, const void *key);

void cg_map_remove(cg_pointer_map *map, void *entry);

/* Empties a table that may be half written, without touching its memory. */
static inline void cg_map_abandon(cg_pointer_map *map) {
    *map = (cg_pointer_map){map->entry_size, map->most_slots};
}
