/* Reads the loaded ELF modules in place. Unlike dlsym and dladdr, this leaves the program's
 * dlerror() alone, allocates nothing, and does not wait for a dlopen in another thread. */
#pragma once

#include <link.h>

#include "core/base/common.h"
#include "core/base/gate.h"

/* Its pointers are valid until the module is unloaded. */
typedef struct {
    const char *path; /* "" for the executable */
    uintptr_t base, start, end;
    size_t order; /* position in load order */
    const ElfW(Phdr) * segments;
    size_t segment_count;
    const ElfW(Dyn) * dynamic;
} cg_module;

/* Whoever walks the loader's list passes this gate, and fork closes it: glibc leaves the list's
 * lock held for ever in a child that was forked during a walk. */
extern cg_gate cg_loader_gate;

/* Calls `visit` on each module, in load order, until it returns true. Returns whether it did. */
bool cg_find_module(bool (*visit)(const cg_module *, void *), void *context, cg_module *found);

bool cg_module_at(const void *address, cg_module *module);

/* The loaded segment that holds the address, or NULL. The span from `start` to `end` does not tell:
 * the kernel leaves gaps between the segments of what it loads, and other libraries land there. */
const ElfW(Phdr) * cg_segment_at(const cg_module *module, const void *address);

static inline bool cg_module_holds(const cg_module *module, const void *address) {
    return cg_segment_at(module, address) != NULL;
}

bool cg_module_is_shim(const cg_module *module);

/* The soname, or the file name if there is none. */
const char *cg_module_name(const cg_module *module);

/* Whether the module lists this name among its direct dependencies. */
bool cg_module_needs(const cg_module *module, const char *name);

/* The definition that a reference of this version would bind to, or NULL. A NULL version asks for
 * the default one. */
void *cg_module_symbol(const cg_module *module, const char *name, const char *version);

/* The first definition in any module but the shim, or NULL. */
void *cg_loaded_symbol(const char *name);

/* Calls `visit` on each import slot until it returns true. Returns whether it did. */
bool cg_find_import(const cg_module *module, bool (*visit)(const char *name, void **slot, void *),
                    void *context);

/* Points an import slot elsewhere, also where the loader has made it read-only. */
bool cg_redirect_import(const cg_module *module, void **slot, void *target);

/* Changes whenever a library may have been unloaded. Cached addresses are tagged with it. */
extern atomic_uint cg_unload_generation;
