/* The device memory that this process holds, and where the large blocks were allocated.
 * Thread-safe. Only outermost calls come here. */
#pragma once

#include "watch/call.h"

/* Whether any block has ever been put on record, and whether any has been left out. */
extern atomic_bool cg_tracks_blocks, cg_missed_blocks;

void cg_track_allocation(const cg_call *call);
void cg_track_free(const void *handle);

/* A context's memory went with it. NULL if it is not known which. */
void cg_forget_allocations(const void *context);

/* Fills in what is held in this context, and the largest sites, whose text goes in the arena. */
void cg_describe_allocations(const cg_call *failed, cg_arena *arena, cg_memory_facts *memory);

void cg_allocations_after_fork(void);
