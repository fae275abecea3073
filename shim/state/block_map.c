#include "state/block_map.h"

#include <stdlib.h>

void cg_retire_block(cg_block_map *map, cg_block *block, cg_block_life end) {
    if (!map->freed)
        map->freed = calloc(CG_MAX_FREED_BLOCKS, sizeof *map->freed);
    end.block = *block;
    if (map->freed)
        map->freed[map->freed_count++ % CG_MAX_FREED_BLOCKS] = end;
    cg_map_remove(&map->live, block);
}

static size_t count_kept(const cg_block_map *map) {
    return map->freed_count < CG_MAX_FREED_BLOCKS ? map->freed_count : CG_MAX_FREED_BLOCKS;
}

cg_block *cg_revive_block(cg_block_map *map, uint64_t freed_at) {
    for (size_t age = 1; age <= count_kept(map); age++) {
        cg_block_life *life = &map->freed[(map->freed_count - age) % CG_MAX_FREED_BLOCKS];
        if (life->freed_at != freed_at)
            continue;
        const char *address = life->block.address;
        cg_block *block = cg_map_find(&map->live, address) ? NULL : cg_map_put(&map->live, address);
        if (block)
            *block = life->block;
        *life = (cg_block_life){0};
        return block;
    }
    return NULL;
}

static void consider(cg_blocks_at *found, cg_block_life life, const char *address,
                     uint64_t moment) {
    const cg_block *block = &life.block;
    size_t offset = (uintptr_t)address - (uintptr_t)block->address;
    if (!block->address || offset > block->bytes || block->allocated_at > moment)
        return;
    if (life.freed_at && life.freed_at <= moment) {
        if (offset < block->bytes && life.freed_at > found->freed.freed_at)
            found->freed = life;
        return;
    }
    /* Two can overlap only if the older one was freed by a call that is not hooked. */
    cg_block_life *kept = offset < block->bytes ? &found->live : &found->before;
    if (block->allocated_at > kept->block.allocated_at)
        *kept = (cg_block_life){*block};
}

cg_blocks_at cg_find_blocks(const cg_block_map *map, const char *address, uint64_t moment) {
    cg_blocks_at found = {0};
    for (size_t slot = 0; slot < map->live.slot_count; slot++)
        consider(&found, (cg_block_life){*(const cg_block *)cg_map_slot(&map->live, slot)}, address,
                 moment);
    for (size_t i = 0; i < count_kept(map); i++)
        consider(&found, map->freed[i], address, moment);
    return found;
}
