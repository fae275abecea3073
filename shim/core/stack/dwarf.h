/* Files and lines, from elfutils' libdw. It is loaded on first need, and only local files are
 * read: debuginfod could block. */
#pragma once

#include "core/probe/elf_file.h"
#include "core/report/finding.h"

#define CG_MAX_INLINED 12

typedef struct cg_dwarf cg_dwarf;

/* Returns NULL if the module has no debug information, in itself or in a separate file, or if
 * libdw is not installed. */
cg_dwarf *cg_dwarf_open(const char *path, const cg_elf *elf);
void cg_dwarf_close(cg_dwarf *dwarf);

typedef struct {
    cg_bytes file;
    cg_elf elf;
    cg_dwarf *dwarf;
} cg_debug_module;

/* Maps the file, and opens its debug information. Close it whatever the result. */
bool cg_open_debug_module(const char *path, cg_debug_module *module);
void cg_close_debug_module(cg_debug_module *module);

/* Expands one machine frame into source frames, innermost first. Returns how many. */
size_t cg_dwarf_frames(cg_dwarf *dwarf, cg_arena *arena, const cg_frame *machine_frame,
                       cg_frame *frames, size_t capacity);

/* Whether some debug information went unread for want of libdw. */
bool cg_dwarf_is_missing(void);
