/* Small helpers that every layer uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define CG_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define CG_PRINTF(position) __attribute__((format(printf, position, (position) + 1)))
/* Forces inlining on the hot path. The wrappers' file is so large that the compiler would stop
 * inlining there. */
#define CG_INLINE static inline __attribute__((always_inline))
/* Gathers the variables that every launch reads into one cache line. */
#define CG_READ_MOSTLY __attribute__((section(".data.read_mostly")))
#define CG_EXPORT __attribute__((visibility("default")))

/* The string tests accept NULL as their first argument, which matches nothing. */
static inline bool cg_equal(const char *text, const char *other) {
    return text && other && strcmp(text, other) == 0;
}

static inline bool cg_starts_with(const char *text, const char *prefix) {
    return text && strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool cg_contains(const char *text, const char *part) {
    return text && strstr(text, part);
}

static inline bool cg_ends_with(const char *text, const char *suffix) {
    return text && strlen(text) >= strlen(suffix) &&
           strcmp(text + strlen(text) - strlen(suffix), suffix) == 0;
}

/* Whether `test` holds between the text and any entry of a NULL-terminated list. */
static inline bool cg_any(bool (*test)(const char *, const char *), const char *text,
                          const char *const *list) {
    for (; *list; list++)
        if (test(text, *list))
            return true;
    return false;
}

/* Like cg_any, but for a comma-separated list, as in a setting. The list may be NULL. */
static inline bool cg_any_listed(bool (*test)(const char *, const char *), const char *text,
                                 const char *list) {
    while (list && *list) {
        list += strspn(list, ", ");
        size_t length = strcspn(list, ",");
        char entry[256] = "";
        if (length < sizeof entry)
            memcpy(entry, list, length);
        if (entry[0] && test(text, entry))
            return true;
        list += length;
    }
    return false;
}

/* Copies the text in lower case, without white space or non-ASCII characters, and returns the
 * length of the copy. */
static inline size_t cg_normalize_text(const char *text, char *out, size_t size) {
    size_t length = 0;
    for (; *text && length + 1 < size; text++)
        if (*text > ' ' && *text <= '~')
            out[length++] = (char)(*text >= 'A' && *text <= 'Z' ? *text + 'a' - 'A' : *text);
    out[length] = '\0';
    return length;
}

static inline const char *cg_base_name(const char *path) {
    const char *slash = path ? strrchr(path, '/') : NULL;
    return slash ? slash + 1 : path;
}

static inline const char *cg_plural(uint64_t count) {
    return count == 1 ? "" : "s";
}

/* FNV-1a. Start with CG_HASH_SEED. */
#define CG_HASH_SEED UINT64_C(0xcbf29ce484222325)
static inline uint64_t cg_hash(uint64_t hash, const void *data, size_t size) {
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const unsigned char *)data)[i]) * UINT64_C(0x100000001b3);
    return hash;
}

/* Adds a 64-bit word to a hash. It is several times faster than cg_hash. */
static inline uint64_t cg_mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 29;
}

/* Hashes a pointer to a slot of a table whose size is a power of two. */
CG_INLINE size_t cg_pointer_slot(const void *pointer, size_t table_size) {
    return (size_t)(((uintptr_t)pointer * UINT64_C(0x9e3779b97f4a7c15)) >> 32) & (table_size - 1);
}
