/* What a pointer pointed to when a call was given it. */
#pragma once

#include "core/report/finding.h"

typedef enum {
    CG_NO_BLOCK,
    CG_DEVICE_BLOCK,
    CG_POOLED_BLOCK, /* from a stream-ordered pool */
    CG_MAPPED_BLOCK, /* virtual memory */
    CG_MANAGED_BLOCK,
    CG_PINNED_BLOCK,
    CG_REGISTERED_BLOCK,
    CG_TENSOR_BLOCK, /* a part of another block, which PyTorch's allocator handed out */
} cg_block_kind;

/* From the weakest evidence of a mistake to the strongest. */
typedef enum {
    CG_NOT_A_POINTER,
    CG_POINTER_LIVE,
    CG_POINTER_PAST_END,
    CG_POINTER_UNKNOWN,
    CG_POINTER_NULL,
    CG_POINTER_OTHER_GPU,
    CG_POINTER_HOST,
    CG_POINTER_FREED,
} cg_verdict;

typedef struct {
    uint64_t address;
    cg_verdict verdict;
    bool is_reachable; /* the GPU can use it without a fault, whatever the verdict */

    /* Its block, unless `kind` is CG_NO_BLOCK. */
    cg_block_kind kind;
    size_t bytes, offset;
    int gpu;         /* -1 if not known */
    bool is_segment; /* a caching allocator divides it, into parts that are not known */
    bool was_reset;  /* it was freed with its context */
    cg_frame allocated_site, freed_site;
} cg_pointer;

static inline bool cg_is_host_block(cg_block_kind kind) {
    return kind == CG_PINNED_BLOCK || kind == CG_REGISTERED_BLOCK;
}
