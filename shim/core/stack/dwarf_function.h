/* Reads a function's address ranges, call sites and line table from the debug information. The
 * names belong to libdw, and are valid until the module is closed. */
#pragma once

#include "core/stack/dwarf.h"

typedef struct {
    uint64_t start, end;
} cg_range;

typedef struct {
    uint64_t address;   /* inside the instruction */
    const char *callee; /* NULL for a call through a pointer */
    bool is_tail;       /* it is a jump, so the caller is not on the stack */
} cg_call_site;

typedef struct {
    const char *name;
    cg_range *ranges;
    size_t range_count;
    cg_call_site *calls; /* compilers list these only in optimised code */
    size_t call_count;
} cg_function;

/* Returns the function that contains the address. The result is all zero if there is none. */
cg_function cg_dwarf_function(cg_dwarf *dwarf, cg_arena *arena, uint64_t address);

/* Visits each function that has call sites. Returns false if it timed out before the end. */
bool cg_dwarf_visit_functions(cg_dwarf *dwarf,
                              void (*visit)(const cg_function *function, void *context),
                              void *context);

typedef struct {
    uint64_t address;
    int line;
    bool starts_statement;
} cg_line_row;

/* Returns the line table's rows for one source file, from the compilation unit that contains the
 * address. */
cg_line_row *cg_dwarf_rows(cg_dwarf *dwarf, cg_arena *arena, uint64_t address, const char *file,
                           size_t *count);

/* Returns the call site of this instruction, or NULL. */
const cg_call_site *cg_call_in(const cg_function *function, cg_range instruction);

/* Whether this is the call that <<<...>>> makes first, to pass the launch's grid and block
 * sizes. */
static inline bool cg_configures_launch(const cg_call_site *call) {
    return call && cg_equal(call->callee, "__cudaPushCallConfiguration");
}
