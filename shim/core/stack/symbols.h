/* Turns places in machine code into frames. */
#pragma once

#include "core/loader/modules.h"
#include "core/report/finding.h"
#include "core/stack/demangle.h"

typedef struct {
    const char *module;
    uint64_t identity; /* of the build, since a file may be replaced while it is loaded */
    uint64_t offset;
} cg_code_place;

/* Its `module` is NULL if memory has run out. */
cg_code_place cg_start_of_module(cg_arena *arena, const cg_module *module);

/* Frames for the places, innermost first, with one more for each inlined call. Only files are read,
 * so the places may be another process's. Lines are read only for the modules that `wants_lines`
 * accepts, since that is the slow part. It may be NULL. */
cg_stack cg_symbolize(cg_arena *arena, const cg_code_place *places, size_t count,
                      bool (*wants_lines)(const char *module));

/* The file that the address was loaded from, or NULL. */
const char *cg_module_path(cg_arena *arena, const void *address);
