#include "core/base/arena.h"

#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>

#define CHUNK_SIZE 2048

struct cg_arena_chunk {
    struct cg_arena_chunk *next;
    size_t used, size;
    alignas(max_align_t) char data[];
};

void *cg_arena_alloc(cg_arena *arena, size_t size) {
    if (size > SIZE_MAX / 2)
        return NULL;
    size = (size + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    struct cg_arena_chunk *chunk = arena->chunks;
    if (!chunk || chunk->size - chunk->used < size) {
        size_t room = size > CHUNK_SIZE ? size : CHUNK_SIZE;
        chunk = calloc(1, sizeof *chunk + room);
        if (!chunk)
            return NULL;
        chunk->size = room;
        chunk->next = arena->chunks;
        arena->chunks = chunk;
    }
    chunk->used += size;
    return chunk->data + chunk->used - size;
}

char *cg_arena_copy_part(cg_arena *arena, const char *text, size_t length) {
    char *copy = cg_arena_alloc(arena, length + 1);
    return copy ? memcpy(copy, text, length) : NULL;
}

char *cg_arena_copy(cg_arena *arena, const char *text) {
    return text ? cg_arena_copy_part(arena, text, strlen(text)) : NULL;
}

char *cg_arena_vprintf(cg_arena *arena, const char *format, va_list arguments) {
    va_list measuring;
    va_copy(measuring, arguments);
    int length = vsnprintf(NULL, 0, format, measuring);
    va_end(measuring);
    char *text = length < 0 ? NULL : cg_arena_alloc(arena, (size_t)length + 1);
    if (text)
        vsnprintf(text, (size_t)length + 1, format, arguments);
    return text;
}

char *cg_arena_printf(cg_arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = cg_arena_vprintf(arena, format, arguments);
    va_end(arguments);
    return text;
}

void cg_arena_free(cg_arena *arena) {
    while (arena->chunks) {
        struct cg_arena_chunk *next = arena->chunks->next;
        free(arena->chunks);
        arena->chunks = next;
    }
}
