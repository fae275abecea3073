/* What cuMemCreate gives. It is freed once it is both released and unmapped. Not thread-safe:
 * allocations.c has the lock. The functions that return false have found no room. */
#pragma once

#include "state/holders.h"

bool cg_add_physical(const void *handle, size_t bytes, cg_holder_id holder);
void cg_retain_physical(const void *handle);
void cg_release_physical(const void *handle);

bool cg_map_physical(const void *handle, const void *address);
void cg_unmap_physical(const void *address);

void cg_abandon_physical(void);
