/* CUDA's libraries on this machine, and where the loader would find them. */
#pragma once

#include "core/base/arena.h"
#include "core/base/files.h"
#include "core/diagnose/libraries.h"

/* A zeroed list is empty. */
typedef struct {
    cg_arena arena;
    struct cg_library {
        struct cg_library *next;
        const char *name, *folder;
        bool is_on_path; /* the loader finds it with no help from the program */
    } *first;
} cg_libraries;

/* Adds those in LD_LIBRARY_PATH, the loader's cache, and the toolkit's usual folders. */
void cg_find_system_libraries(cg_libraries *all);

/* Adds a library that Python loads by itself, such as one in an nvidia-* wheel, if it is CUDA's. */
void cg_add_library(cg_libraries *all, const char *path, bool is_on_path);

/* The same for each in a folder, which may be NULL. */
void cg_add_library_folder(cg_libraries *all, const char *folder);

/* Prefers one that is on the path. NULL if there is none of this name. */
const struct cg_library *cg_find_library(const cg_libraries *all, const char *name);

cg_installed cg_installed_versions(const cg_libraries *all);

/* Calls `visit` with each CUDA library that the ELF file needs, and does not find by its own RPATH.
 */
void cg_list_unmet_needs(const char *path, cg_bytes file,
                         void (*visit)(void *context, const char *path, const char *library),
                         void *context);

/* Completes a library.missing finding with what is installed, and where the library is if it is
 * only off the path. `tensorflow` is that package's version if it is the one that failed, or NULL.
 */
void cg_complete_missing_library(const cg_libraries *all, const char *tensorflow,
                                 cg_finding *finding);
