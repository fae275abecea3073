#include "core/probe/parameters.h"

#include <stdlib.h>

typedef struct {
    const char *name;
    cg_type_class type_class;
    size_t size, alignment;
} known_type;

/* `vector` is the stem of CUDA's vector types, such as float4. */
static const struct {
    const char *name, *vector;
    cg_type_class type_class;
    size_t size;
} scalars[] = {
    {"bool", NULL, CG_UNSIGNED_TYPE, 1},
    {"char", "char", CG_SIGNED_TYPE, 1},
    {"signed char", NULL, CG_SIGNED_TYPE, 1},
    {"unsigned char", "uchar", CG_UNSIGNED_TYPE, 1},
    {"short", "short", CG_SIGNED_TYPE, 2},
    {"unsigned short", "ushort", CG_UNSIGNED_TYPE, 2},
    {"int", "int", CG_SIGNED_TYPE, 4},
    {"unsigned int", "uint", CG_UNSIGNED_TYPE, 4},
    {"long", "long", CG_SIGNED_TYPE, 8},
    {"unsigned long", "ulong", CG_UNSIGNED_TYPE, 8},
    {"long long", "longlong", CG_SIGNED_TYPE, 8},
    {"unsigned long long", "ulonglong", CG_UNSIGNED_TYPE, 8},
    {"float", "float", CG_REAL_TYPE, 4},
    {"double", "double", CG_REAL_TYPE, 8},
    {"__half", "__half", CG_CLASS_TYPE, 2},
    {"__nv_bfloat16", "__nv_bfloat16", CG_CLASS_TYPE, 2},
    {"c10::Half", NULL, CG_CLASS_TYPE, 2},
    {"c10::BFloat16", NULL, CG_CLASS_TYPE, 2},
};

static const char *const pointer_arrays[] = {"std::array<char*, ", "at::detail::Array<char*, ",
                                             NULL};
static const char *const start_with_pointer[] = {"GenericPackedTensorAccessor", "TensorInfo",
                                                 "THCDeviceTensor", NULL};
static const char *const pytorch_scopes[] = {"at::", "torch::", "THC", NULL};

static bool remove_ending(cg_span *type, const char *ending) {
    bool has_it = cg_span_ends_with(*type, ending);
    type->length -= has_it ? strlen(ending) : 0;
    return has_it;
}

static cg_span without_qualifiers(cg_span type) {
    while (remove_ending(&type, " const") || remove_ending(&type, " volatile") ||
           remove_ending(&type, " restrict")) {
    }
    return type;
}

static known_type find_type(cg_span type) {
    size_t lanes = type.length ? (size_t)(type.start[type.length - 1] - '0') : 0;
    for (size_t i = 0; i < CG_COUNT(scalars); i++) {
        size_t size = scalars[i].size;
        if (cg_span_equals(type, scalars[i].name))
            return (known_type){scalars[i].name, scalars[i].type_class, size, size};
        if (lanes >= 1 && lanes <= 4 && scalars[i].vector &&
            cg_span_equals((cg_span){type.start, type.length - 1}, scalars[i].vector)) {
            size_t alignment = lanes == 3 ? size : size * lanes < 16 ? size * lanes : 16;
            return (known_type){scalars[i].vector, CG_CLASS_TYPE, size * lanes, alignment};
        }
    }
    return (known_type){.type_class = CG_CLASS_TYPE};
}

static size_t count_leading_pointers(cg_span type) {
    if (!cg_span_ends_with(type, ">"))
        return 0;
    if (cg_any(cg_starts_with, type.start, pointer_arrays))
        return strtoul(strchr(type.start, ' '), NULL, 10);
    cg_span name = {type.start, strcspn(type.start, "<")};
    for (const char *const *known = start_with_pointer; *known; known++)
        if (cg_span_ends_with(name, *known))
            return cg_any(cg_starts_with, type.start, pytorch_scopes);
    return 0;
}

static cg_parameter describe(cg_span name) {
    cg_span type = without_qualifiers(name);
    /* An array of rows reads "float (*) [4]". */
    bool is_to_rows = cg_span_ends_with(type, "]") && cg_span_contains(type, " (*) [");
    if (is_to_rows || remove_ending(&type, "*") || remove_ending(&type, "&")) {
        type = without_qualifiers(type);
        known_type element =
            cg_span_ends_with(type, "*") ? (known_type){.size = 8, 8} : find_type(type);
        return (cg_parameter){name, CG_POINTER_TYPE, 8, 0, element.size, element.alignment};
    }
    known_type known = find_type(type);
    return (cg_parameter){name, known.type_class, known.size, count_leading_pointers(type)};
}

bool cg_read_parameters(const char *demangled, cg_parameter parameters[CG_MAX_PARAMETERS],
                        size_t *count) {
    cg_span names[CG_MAX_PARAMETERS];
    size_t found = demangled ? cg_split_parameters(demangled, names, CG_MAX_PARAMETERS) : 0;
    *count = 0;
    /* An empty list or pack leaves an empty name. */
    for (size_t i = 0; i < found; i++)
        if (names[i].length)
            parameters[(*count)++] = describe(names[i]);
    return found > 0;
}
