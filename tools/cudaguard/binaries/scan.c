#include "binaries/scan.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "archives/archive_type.h"
#include "binaries/wheel.h"

#define START_BYTES 4096

typedef struct {
    dev_t device;
    ino_t inode;
    bool is_open; /* a folder that is being walked */
} identity;

typedef struct {
    cg_binary_scan *scan;
    const char *path;
    size_t members_found;
} wheel_visit;

static int compare_identities(const void *left, const void *right) {
    const identity *a = left;
    const identity *b = right;
    if (a->device != b->device)
        return a->device < b->device ? -1 : 1;
    return (a->inode > b->inode) - (a->inode < b->inode);
}

/* Returns NULL if memory has run out. */
static identity *meet(cg_binary_scan *scan, const struct stat *status, bool *is_new) {
    identity *fresh = malloc(sizeof *fresh);
    if (fresh)
        *fresh = (identity){status->st_dev, status->st_ino, false};
    identity **stored = fresh ? (identity **)tsearch(fresh, &scan->seen, compare_identities) : NULL;
    *is_new = stored && *stored == fresh;
    if (!*is_new)
        free(fresh);
    return stored ? *stored : NULL;
}

/* Returns whether there was anything to tell. */
static bool read_binary(cg_binary_scan *scan, const char *path, int descriptor, bool named) {
    static cg_code code;
    cg_bytes bytes = {0};
    memset(&code, 0, sizeof code);
    code.is_mapped = true;
    const char *problem =
        cg_map_descriptor(descriptor, &bytes) ? cg_read_code(bytes, &code) : strerror(errno);
    if (scan->opened && bytes.data)
        scan->opened(scan->context, path, bytes);
    cg_unmap_file(&bytes);
    if (problem)
        scan->failed(scan->context, path, problem);
    else if (code.modules || named)
        scan->found(scan->context, path, &code);
    return problem || code.modules;
}

static void visit_member(void *context, const char *name, int descriptor, const char *problem) {
    wheel_visit *wheel = context;
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", wheel->path, name);
    if (problem)
        wheel->scan->failed(wheel->scan->context, path, problem);
    wheel->members_found += problem || read_binary(wheel->scan, path, descriptor, false);
}

static void read_wheel(cg_binary_scan *scan, const char *path, int descriptor, size_t size,
                       bool named) {
    static const cg_code nothing;
    wheel_visit wheel = {scan, path, 0};
    const char *problem = cg_read_wheel(descriptor, size, visit_member, &wheel);
    if (problem)
        scan->failed(scan->context, path, problem);
    else if (named && wheel.members_found == 0)
        scan->found(scan->context, path, &nothing);
}

static void read_file(cg_binary_scan *scan, const char *path, const struct stat *status,
                      bool named) {
    unsigned char buffer[START_BYTES];
    size_t size;
    int descriptor = cg_open_regular(path, &size);
    ssize_t length = descriptor < 0 ? -1 : read(descriptor, buffer, sizeof buffer);
    cg_bytes start = {buffer, length < 0 ? 0 : (size_t)length};
    bool is_wheel =
        named ? cg_is_zip(start) : !scan->skips_archives && cg_is_zip_package(path, start);
    bool is_packed = !scan->skips_archives && !is_wheel && cg_is_packed(path, start, named);
    bool is_new = false;
    if (length < 0 || (length == 0 && named))
        scan->failed(scan->context, path, length < 0 ? strerror(errno) : "it is empty");
    else if (named || is_wheel || is_packed || cg_may_hold_code(start))
        is_new = !meet(scan, status, &is_new) || is_new || named;
    if (is_new && is_wheel)
        read_wheel(scan, path, descriptor, size, named);
    else if (is_new && is_packed)
        scan->failed(scan->context, path, CG_PACKED_PROBLEM);
    else if (is_new)
        read_binary(scan, path, descriptor, named);
    if (descriptor >= 0)
        close(descriptor);
}

static void read_path(cg_binary_scan *scan, const char *path, bool named);

static void read_folder(cg_binary_scan *scan, const char *path, const struct stat *status) {
    bool is_new;
    identity *folder = meet(scan, status, &is_new);
    if (folder && folder->is_open)
        scan->failed(scan->context, path, "it is a link loop: it leads to a folder that holds it");
    if (folder && !is_new)
        return;
    struct dirent **entries;
    int count = folder ? scandir(path, &entries, NULL, alphasort) : -1;
    if (count < 0) {
        scan->failed(scan->context, path, strerror(errno));
        return;
    }
    folder->is_open = true;
    for (int i = 0; i < count; i++) {
        char *child;
        const char *name = entries[i]->d_name;
        if (!cg_equal(name, ".") && !cg_equal(name, "..") &&
            asprintf(&child, "%s%s%s", path, cg_ends_with(path, "/") ? "" : "/", name) >= 0) {
            read_path(scan, child, false);
            free(child);
        }
        free(entries[i]);
    }
    free((void *)entries);
    folder->is_open = false;
}

static void read_path(cg_binary_scan *scan, const char *path, bool named) {
    struct stat status;
    if (stat(path, &status) != 0) {
        if (named || errno != ENOENT) /* a dangling link in a folder holds no code */
            scan->failed(scan->context, path,
                         errno == ELOOP ? "it is a link loop" : strerror(errno));
    } else if (S_ISDIR(status.st_mode)) {
        read_folder(scan, path, &status);
    } else if (S_ISREG(status.st_mode)) {
        read_file(scan, path, &status, named);
    } else {
        scan->failed(scan->context, path,
                     S_ISFIFO(status.st_mode) ? "it is a FIFO, not a regular file"
                                              : "it is not a regular file");
    }
}

void cg_scan_path(cg_binary_scan *scan, const char *path) {
    read_path(scan, path, true);
}

void cg_end_binary_scan(cg_binary_scan *scan) {
    tdestroy(scan->seen, free);
    scan->seen = NULL;
}
