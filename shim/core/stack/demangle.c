#include "core/stack/demangle.h"

#include <stdlib.h>

#include "core/loader/loader.h"

const char *cg_demangle(cg_arena *arena, const char *name) {
    char *(*demangle)(const char *, char *, size_t *, int *) =
        cg_starts_with(name, "_Z") ? cg_loaded_symbol("__cxa_demangle") : NULL;
    char *readable = demangle ? demangle(name, NULL, NULL, NULL) : NULL;
    const char *copy = cg_arena_copy(arena, readable ? readable : name);
    free(readable);
    return copy;
}

void cg_load_demangler(void) {
    if (!cg_loaded_symbol("__cxa_demangle"))
        cg_load_library("libstdc++.so.6", NULL);
}
