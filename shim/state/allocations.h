/* The device memory that this process holds, and where the large blocks were allocated.
 * Thread-safe. Only outermost calls come here. */
#pragma once

#include "core/stack/backtrace.h"
#include "state/contexts.h"

/* Whether any block has ever been put on record, and whether any has been left out. */
extern atomic_bool cg_tracks_blocks, cg_missed_blocks;

/* The context whose memory this call asks for, or NULL if it is the host's. cuMemCreate names its
 * GPU, and needs no current context. */
cg_context *cg_owner_of_memory(const cg_call *call);

void cg_track_allocation(cg_call *call);
void cg_track_free(const void *handle);
void cg_track_mapping(cg_call *call);
void cg_track_unmapping(const char *address, size_t bytes);

/* A context's memory went with it. */
void cg_forget_allocations(const cg_context *context);

#define CG_MAX_HOLDERS 12

/* The stacks that allocated the most. Each backtrace is a reference, for the owner to release. */
typedef struct {
    struct cg_holder {
        cg_backtrace *backtrace;
        size_t bytes, blocks;
    } list[CG_MAX_HOLDERS];
    size_t count;
} cg_holders;

/* Fills in what is held in the calling thread's context. */
void cg_count_allocations(const cg_call *failed, cg_memory_facts *memory, cg_holders *largest);

/* Fills in the largest sites, whose text goes in the arena. For the reporter thread. */
void cg_locate_holders(const cg_holders *largest, cg_arena *arena, cg_memory_facts *memory);

void cg_allocations_after_fork(void);
