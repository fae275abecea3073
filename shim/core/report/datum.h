/* Typed values, of which a finding's evidence is made. The types are JSON's, so any stored evidence
 * fits. Values live in an arena; one that cannot be allocated is left out. */
#pragma once

#include "core/base/arena.h"

typedef enum {
    CG_TYPE_NULL,
    CG_TYPE_BOOLEAN,
    CG_TYPE_INTEGER,
    CG_TYPE_REAL,
    CG_TYPE_STRING,
    CG_TYPE_LIST,
    CG_TYPE_OBJECT,
} cg_datum_type;

typedef struct cg_datum {
    cg_datum_type type;
    const char *key; /* NULL in a list */
    struct cg_datum *next;
    union {
        struct {
            struct cg_datum *first, *last; /* of a list or an object */
        };
        bool boolean;
        int64_t integer;
        double real; /* finite */
        const char *string;
    };
} cg_datum;

#define CG_EMPTY_LIST ((cg_datum){CG_TYPE_LIST})
#define CG_EMPTY_OBJECT ((cg_datum){CG_TYPE_OBJECT})

static inline cg_datum cg_boolean(bool value) {
    return (cg_datum){CG_TYPE_BOOLEAN, .boolean = value};
}

static inline cg_datum cg_integer(int64_t value) {
    return (cg_datum){CG_TYPE_INTEGER, .integer = value};
}

static inline cg_datum cg_real(double value) {
    return (cg_datum){CG_TYPE_REAL, .real = value};
}

/* Many JSON readers refuse an integer past 63 bits, but take it as a real. */
static inline cg_datum cg_unsigned(uint64_t value) {
    return value > INT64_MAX ? cg_real((double)value) : cg_integer((int64_t)value);
}

static inline cg_datum cg_string(const char *text) {
    return (cg_datum){CG_TYPE_STRING, .string = text};
}

static inline bool cg_is_container(const cg_datum *value) {
    return value->type == CG_TYPE_LIST || value->type == CG_TYPE_OBJECT;
}

/* Adds a value to the end of a list or an object, and returns it. Copies a string, but not the key.
 * Adds nothing and returns NULL if `parent` or the string is NULL, or if memory has run out. */
cg_datum *cg_append_datum(cg_arena *arena, cg_datum *parent, const char *key, cg_datum value);

/* Returns NULL if the object has no such member. */
const cg_datum *cg_find_member(const cg_datum *object, const char *key);

void cg_remove_member(cg_datum *object, const char *key);
