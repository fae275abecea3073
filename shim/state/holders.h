/* How much device memory each allocation site holds. Not thread-safe: allocations.c has the lock.
 */
#pragma once

#include "core/diagnose/facts.h"
#include "core/journal/layout.h"

typedef struct {
    cg_item site; /* 0 for memory that has none */
    uint16_t context;
} cg_holder_id;

/* Returns false if there is no room to count it. It may take the site out of the id. */
bool cg_add_held(cg_holder_id *holder, size_t bytes);
void cg_remove_held(cg_holder_id holder, size_t bytes);

#define CG_MAX_HOLDERS 12

/* The sites that hold the most, the largest first. */
typedef struct {
    struct cg_holder {
        cg_item site;
        size_t bytes, blocks;
    } list[CG_MAX_HOLDERS];
    size_t count;
} cg_holders;

/* Returns the bytes that all sites hold in the context. */
size_t cg_count_held(uint16_t context, cg_holders *largest);

/* Fills in the largest sites, whose text goes in the arena. For the reporter thread, with no lock.
 */
void cg_locate_holders(const cg_holders *largest, cg_arena *arena, cg_memory_facts *memory);

void cg_abandon_holders(void);
