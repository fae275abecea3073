/* An arena: many allocations that are freed together. A zeroed arena is empty. It is not
 * thread-safe. Every function returns NULL when memory runs out, and callers then leave that detail
 * out. */
#pragma once

#include <stdarg.h>

#include "core/base/common.h"

typedef struct {
    struct cg_arena_chunk *chunks;
} cg_arena;

/* Returns zeroed memory, aligned for any type. */
void *cg_arena_alloc(cg_arena *arena, size_t size);

/* Copying NULL gives NULL. */
char *cg_arena_copy(cg_arena *arena, const char *text);
char *cg_arena_copy_part(cg_arena *arena, const char *text, size_t length);

char *cg_arena_printf(cg_arena *arena, const char *format, ...) CG_PRINTF(2);
char *cg_arena_vprintf(cg_arena *arena, const char *format, va_list arguments);

void cg_arena_free(cg_arena *arena);
