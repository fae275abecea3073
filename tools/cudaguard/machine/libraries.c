#include "machine/libraries.h"

#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/probe/elf_file.h"

void cg_add_library(cg_libraries *all, const char *path, bool is_on_path) {
    const char *name = cg_base_name(path);
    struct cg_library *added =
        cg_is_cuda_library(name) && name > path ? cg_arena_alloc(&all->arena, sizeof *added) : NULL;
    if (!added)
        return;
    *added = (struct cg_library){all->first, cg_arena_copy(&all->arena, name),
                                 cg_arena_copy_part(&all->arena, path, (size_t)(name - path - 1)),
                                 is_on_path};
    all->first = added->name && added->folder ? added : all->first;
}

static void add_folders(cg_libraries *all, const char *pattern, int length, bool is_on_path) {
    char files[PATH_MAX];
    glob_t found = {0};
    snprintf(files, sizeof files, "%.*s/lib*.so*", length, pattern);
    if (glob(files, 0, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++)
            if (access(found.gl_pathv[i], F_OK) == 0)
                cg_add_library(all, found.gl_pathv[i], is_on_path);
    globfree(&found);
}

void cg_add_library_folder(cg_libraries *all, const char *folder) {
    if (folder)
        add_folders(all, folder, PATH_MAX, true);
}

/* In each of its formats, the cache ends with the libraries' full paths as strings. */
static void add_loader_cache(cg_libraries *all) {
    cg_bytes cache = {0};
    cg_map_file("/etc/ld.so.cache", &cache);
    const char *text;
    for (size_t at = 0; (text = cg_elf_string(cache, at)); at += strlen(text) + 1)
        if (text[0] == '/' && cg_is_cuda_library(cg_base_name(text)) && access(text, F_OK) == 0)
            cg_add_library(all, text, true);
    cg_unmap_file(&cache);
}

void cg_find_system_libraries(cg_libraries *all) {
    static const char *const defaults[] = {"/usr/lib", "/usr/lib64", "/usr/lib/*-linux-gnu"};
    static const char *const toolkits[] = {"/usr/local/cuda*/lib64", "/opt/cuda/lib64"};
    for (const char *list = getenv("LD_LIBRARY_PATH"); list && *list; list += strspn(list, ":")) {
        size_t length = strcspn(list, ":");
        add_folders(all, list, (int)length, true);
        list += length;
    }
    add_loader_cache(all);
    for (size_t i = 0; i < CG_COUNT(defaults); i++)
        add_folders(all, defaults[i], PATH_MAX, true);
    for (size_t i = 0; i < CG_COUNT(toolkits); i++)
        add_folders(all, toolkits[i], PATH_MAX, false);
}

const struct cg_library *cg_find_library(const cg_libraries *all, const char *name) {
    const struct cg_library *found = NULL;
    for (const struct cg_library *one = all->first; one; one = one->next)
        if (cg_equal(one->name, name) && (!found || one->is_on_path))
            found = one;
    return found;
}

static void add_version(char *list, size_t size, const char *version) {
    if (*version && !cg_any_listed(cg_equal, version, list))
        snprintf(list + strlen(list), size - strlen(list), "%s%s", *list ? ", " : "", version);
}

cg_installed cg_installed_versions(const cg_libraries *all) {
    cg_installed installed = {"", ""};
    for (const struct cg_library *one = all->first; one; one = one->next) {
        cg_short_text owner = cg_library_belongs_to(one->name);
        /* Only sonames count: libcudart.so.12.4.127 is the file behind libcudart.so.12. */
        bool is_soname = strchr(owner.text, '.') == strrchr(owner.text, '.');
        if (cg_starts_with(one->name, "libcudart.so.") && is_soname)
            add_version(installed.cuda, sizeof installed.cuda, owner.text + strlen("CUDA "));
        if (cg_starts_with(one->name, "libcudnn.so."))
            add_version(installed.cudnn, sizeof installed.cudnn, owner.text + strlen("cuDNN "));
    }
    return installed;
}

static bool is_on_run_path(const char *run_path, const char *path, const char *library) {
    int folder_length = (int)(cg_base_name(path) - path);
    for (const char *entry = run_path; entry && *entry; entry += strspn(entry, ":")) {
        size_t origin = cg_starts_with(entry, "$ORIGIN")     ? 7
                        : cg_starts_with(entry, "${ORIGIN}") ? 9
                                                             : 0;
        size_t length = strcspn(entry, ":");
        char candidate[PATH_MAX];
        snprintf(candidate, sizeof candidate, "%.*s%.*s/%s", origin ? folder_length : 0, path,
                 (int)(length - origin), entry + origin, library);
        if (access(candidate, F_OK) == 0)
            return true;
        entry += length;
    }
    return false;
}

void cg_list_unmet_needs(const char *path, cg_bytes file,
                         void (*visit)(void *context, const char *path, const char *library),
                         void *context) {
    cg_elf elf;
    if (!cg_elf_open(file, &elf))
        return;
    const char *run_path = cg_elf_dynamic_string(&elf, DT_RUNPATH, 0);
    run_path = run_path ? run_path : cg_elf_dynamic_string(&elf, DT_RPATH, 0);
    const char *library;
    for (size_t i = 0; (library = cg_elf_dynamic_string(&elf, DT_NEEDED, i)); i++)
        if (cg_is_cuda_library(library) && !is_on_run_path(run_path, path, library))
            visit(context, path, library);
}

void cg_complete_missing_library(const cg_libraries *all, const char *tensorflow,
                                 cg_finding *finding) {
    cg_installed installed = cg_installed_versions(all);
    const struct cg_library *present = cg_find_library(all, cg_string_evidence(finding, "library"));
    cg_advise_on_installed(tensorflow, &installed, finding);
    if (!present || present->is_on_path)
        return;
    finding->fixes.count = 0;
    cg_add_fix(finding, "It is installed, where the loader does not look:");
    cg_add_fix(finding, "  export LD_LIBRARY_PATH=\"%s${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}\"",
               present->folder);
}
