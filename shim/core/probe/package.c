#include "core/probe/package.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/base/files.h"
#include "core/report/names.h"

static bool file_contains(const char *folder, const char *entry, const char *file,
                          const char *text) {
    char path[PATH_MAX];
    cg_bytes content = {0};
    snprintf(path, sizeof path, "%s/%s%s", folder, entry, file);
    bool found =
        cg_map_file(path, &content) && memmem(content.data, content.size, text, strlen(text));
    cg_unmap_file(&content);
    return found;
}

/* Returns the name of the folder's entry that ends in `suffix` and whose `file` contains the text,
 * or NULL. */
static char *find_record(cg_arena *arena, const char *folder, const char *suffix, const char *file,
                         const char *text) {
    DIR *listing = folder && text ? opendir(folder) : NULL;
    char *found = NULL;
    for (struct dirent *entry; listing && !found && (entry = readdir(listing));)
        if (cg_ends_with(entry->d_name, suffix) && file_contains(folder, entry->d_name, file, text))
            found = cg_arena_copy(arena, entry->d_name);
    if (listing)
        closedir(listing);
    return found;
}

/* Splits "name-version" at its last dash. */
static void split_name(char *record, cg_package *package) {
    char *dash = strrchr(record, '-');
    package->name = record;
    package->version = dash ? dash + 1 : NULL;
    if (dash)
        *dash = '\0';
}

static void read_pip_records(cg_arena *arena, const char *path, const char *inside,
                             cg_package *package) {
    const char *folder = cg_arena_copy_part(arena, path, (size_t)(inside - path - 1));
    char *record =
        find_record(arena, folder, ".dist-info", "/RECORD", cg_arena_printf(arena, "%s,", inside));
    if (!record) {
        package->name = cg_arena_copy_part(arena, inside, strcspn(inside, "/.-"));
        return;
    }
    package->from_conda = file_contains(folder, record, "/INSTALLER", "conda");
    *strrchr(record, '.') = '\0';
    split_name(record, package);
}

/* conda keeps large libraries in the environment's own lib folder. */
static void read_conda_records(cg_arena *arena, const char *path, cg_package *package) {
    const char *lib = NULL;
    for (const char *next = path; (next = strstr(next, "/lib/")); next++)
        lib = next;
    const char *records =
        lib ? cg_arena_printf(arena, "%.*s/conda-meta", (int)(lib - path), path) : NULL;
    char *record =
        lib ? find_record(arena, records, ".json", "", cg_arena_printf(arena, "\"%s\"", lib + 1))
            : NULL;
    if (!record || !strrchr(record, '-'))
        return;
    *strrchr(record, '-') = '\0'; /* the build string */
    split_name(record, package);
    package->from_conda = true;
    if (cg_equal(package->name, "libtorch"))
        package->name = "torch";
    const char *python = find_record(arena, records, ".json", "", "\"bin/python3\"");
    if (cg_starts_with(python, "python-3."))
        package->python_minor = (int)strtol(python + strlen("python-3."), NULL, 10);
}

cg_package cg_probe_package(cg_arena *arena, const char *path) {
    cg_package package = {0};
    char real[PATH_MAX];
    if (!realpath(path, real))
        return package;
    /* A link in site-packages is followed into conda's lib, but not into an installer's cache. */
    if (cg_path_in_packages(real) || !cg_path_in_packages(path) || cg_contains(real, "/lib/lib"))
        path = real;
    const char *inside = cg_path_in_packages(path);
    const char *python = strstr(path, "/python3.");
    if (python)
        package.python_minor = (int)strtol(python + strlen("/python3."), NULL, 10);
    if (inside)
        read_pip_records(arena, path, inside, &package);
    else
        read_conda_records(arena, path, &package);
    return package;
}
