/* Reads which architectures a binary carries GPU code for. Nothing is decompressed, and every
 * offset is checked, so any bytes are safe. */
#pragma once

#include "core/base/files.h"

typedef struct {
    uint16_t number;      /* 86 for sm_86 */
    uint16_t ptx_version; /* 87 for PTX 8.7, or 0 */
    char suffix;          /* 'a', 'f' or 0 */
    bool is_ptx;
    bool is_lto; /* LTO-IR, which must be linked before it can run */
} cg_arch;

typedef enum { CG_SASS, CG_LTO, CG_PTX } cg_code_kind;

static inline cg_code_kind cg_kind_of(cg_arch arch) {
    return arch.is_ptx ? CG_PTX : arch.is_lto ? CG_LTO : CG_SASS;
}

#define CG_MAX_ARCHS 64
#define CG_MAX_ARCH_LISTS 512

/* Sorted: by kind, then by number. */
typedef struct {
    cg_arch items[CG_MAX_ARCHS];
    size_t count;
} cg_arch_set;

/* A binary holds one module for each source file, and each has its own list of architectures.
 * Zeroed, this is empty. It is too large for a thread's stack. */
typedef struct {
    struct cg_module_group {
        cg_arch_set archs;
        size_t modules;
    } groups[CG_MAX_ARCH_LISTS];
    size_t group_count;
    size_t modules;  /* those that hold kernels, as do the groups */
    cg_arch_set all; /* of every module */
    bool uses_torch;
    bool is_mapped; /* set by the caller: pages that have been read may be given back */
} cg_code;

/* Whether these first bytes are those of a kind of file that cg_read_code knows. */
bool cg_may_hold_code(cg_bytes start);

/* Adds the code in an ELF file, a cubin, a fatbin, an archive or PTX text. Returns NULL, or what
 * is wrong with the bytes; what came before the problem is kept. */
const char *cg_read_code(cg_bytes bytes, cg_code *code);

/* The same for an image in this process's memory, as given to cuModuleLoadData. */
const char *cg_read_loaded_image(const void *image, cg_code *code);

/* How many of the modules have code for exactly this architecture. */
size_t cg_modules_with(const cg_code *code, cg_arch arch);
