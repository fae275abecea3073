/* A kernel's parameters, as far as its demangled name shows them. */
#pragma once

#include "core/report/names.h"

#define CG_MAX_PARAMETERS 64

typedef enum {
    CG_UNTYPED, /* the kernel's name has no types */
    CG_POINTER_TYPE,
    CG_SIGNED_TYPE,
    CG_UNSIGNED_TYPE,
    CG_REAL_TYPE,
    CG_CLASS_TYPE, /* or an enum, which a name does not tell from a class */
} cg_type_class;

typedef struct {
    cg_span name;
    cg_type_class type_class;
    size_t size;             /* 0 if the name does not show it */
    size_t leading_pointers; /* that a well-known class starts with */
    size_t element_size;     /* of what a pointer points to, or 0 */
    size_t element_alignment;
} cg_parameter;

/* Returns false if the name has no list of types, or has more than CG_MAX_PARAMETERS. The names
 * point into `demangled`. */
bool cg_read_parameters(const char *demangled, cg_parameter parameters[CG_MAX_PARAMETERS],
                        size_t *count);
