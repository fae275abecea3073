/* Reads the DWARF line table of a cubin, with NVIDIA's extension for inlined calls. libdw can do
 * that too from 0.186 on, but a dump must be readable on a machine that has nothing installed. */
#pragma once

#include "core/probe/elf_file.h"

#define CG_MAX_INLINED_CALLS 64

/* The strings point into the cubin. */
typedef struct {
    const char *folder;   /* NULL if `file` is absolute, or has none */
    const char *file;     /* never NULL */
    const char *function; /* the mangled name of the inlined function that has the line, or NULL */
    uint64_t file_size;   /* when it was compiled, or 0 */
    int line;
} cg_source_place;

typedef struct {
    cg_source_place places[CG_MAX_INLINED_CALLS]; /* the line, and then each inlined call's */
    size_t count;                                 /* 0 if the address has no line */
} cg_inlined_lines;

/* Returns false, with no lines, if the table is corrupt or is not of DWARF version 2 to 4. */
bool cg_find_lines(const cg_elf *cubin, uint64_t address, cg_inlined_lines *lines);
