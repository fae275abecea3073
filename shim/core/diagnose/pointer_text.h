/* A judged pointer, in words and as evidence. The text lives in the arena, and is never NULL. */
#pragma once

#include "core/probe/pointer.h"

/* "filter.cu:81", or as much of it as is known. */
const char *cg_short_place(cg_arena *arena, const cg_frame *site);

/* "0x7f3a40200000: freed at filter.cu:81; 4.00 MiB, allocated at filter.cu:40" */
const char *cg_describe_pointer(cg_arena *arena, const cg_pointer *pointer);

/* Adds its value, its verdict and its block to an object of the evidence, which may be NULL. */
void cg_append_pointer(cg_arena *arena, cg_datum *object, const cg_pointer *pointer);

/* From the pointer to the end of its block, or 0 if that is not known. */
static inline size_t cg_room_after(const cg_pointer *pointer) {
    return pointer->kind == CG_NO_BLOCK ? 0 : pointer->bytes - pointer->offset;
}
