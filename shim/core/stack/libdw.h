/* The libdw functions and state that the readers of debug information share. */
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "core/stack/dwarf.h"

#define CG_MAX_DWARF_DEPTH 64

#define CG_LIBDW_FUNCTIONS(X)   \
    X(dwarf_addrdie)            \
    X(dwarf_attr)               \
    X(dwarf_attr_integrate)     \
    X(dwarf_begin)              \
    X(dwarf_child)              \
    X(dwarf_end)                \
    X(dwarf_filesrc)            \
    X(dwarf_formaddr)           \
    X(dwarf_formref_die)        \
    X(dwarf_formstring)         \
    X(dwarf_formudata)          \
    X(dwarf_getsrc_die)         \
    X(dwarf_getsrcfiles)        \
    X(dwarf_getsrclines)        \
    X(dwarf_haspc)              \
    X(dwarf_lineaddr)           \
    X(dwarf_linebeginstatement) \
    X(dwarf_lineno)             \
    X(dwarf_linesrc)            \
    X(dwarf_nextcu)             \
    X(dwarf_offdie)             \
    X(dwarf_onesrcline)         \
    X(dwarf_ranges)             \
    X(dwarf_siblingof)          \
    X(dwarf_tag)

struct cg_dwarf {
#define CG_LIBDW_MEMBER(name) __typeof__(name) *(name);
    CG_LIBDW_FUNCTIONS(CG_LIBDW_MEMBER)
    Dwarf *debug;
    int descriptor;
    bool has_function;
    Dwarf_Die unit, function; /* cached from the last address, because the search is slow */
};

/* Sets `unit` to the compilation unit that contains the address. If a function contains it, also
 * sets `function` and `has_function`. */
bool cg_dwarf_seek(cg_dwarf *dwarf, uint64_t address);

/* Returns the mangled name, or else the plain name, or NULL. */
const char *cg_dwarf_name(const cg_dwarf *dwarf, Dwarf_Die *entry);

/* Returns the path of a source file of the current unit. */
const char *cg_dwarf_path(cg_dwarf *dwarf, cg_arena *arena, const char *file);

static inline bool cg_dwarf_may_hold_code(int tag) {
    return tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine ||
           tag == DW_TAG_lexical_block || tag == DW_TAG_namespace || tag == DW_TAG_structure_type ||
           tag == DW_TAG_class_type;
}
