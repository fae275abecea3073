/* Finds the architectures that a binary has GPU code for. Nothing is decompressed. Every offset is
 * checked, so corrupt input is safe. */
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

/* The items are sorted by kind, and then by number. */
typedef struct {
    cg_arch items[CG_MAX_ARCHS];
    size_t count;
} cg_arch_set;

/* A binary holds one module for each source file, and each module has its own list of
 * architectures. A zeroed cg_code is empty. It is too large for a thread's stack. */
typedef struct {
    struct cg_module_group {
        cg_arch_set archs;
        size_t modules;
    } groups[CG_MAX_ARCH_LISTS];
    size_t group_count;
    size_t modules;  /* only those with kernels; the groups count the same ones */
    cg_arch_set all; /* of every module */
    bool uses_torch;
    bool is_mapped; /* set by the caller, to let pages be released after they are read */
} cg_code;

/* Whether a file that starts with these bytes has a format that cg_read_code reads. */
bool cg_may_hold_code(cg_bytes start);

/* Adds the code in an ELF file, a cubin, a fatbin, an archive or PTX text. Returns NULL on success,
 * or else a message that says what is wrong. Code that was read before the problem is kept. */
const char *cg_read_code(cg_bytes bytes, cg_code *code);

/* Like cg_read_code, but for an image in this process's memory, as given to cuModuleLoadData. */
const char *cg_read_loaded_image(const void *image, cg_code *code);

/* Returns how many modules have code for exactly this architecture. */
size_t cg_modules_with(const cg_code *code, cg_arch arch);
