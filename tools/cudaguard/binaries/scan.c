#include "binaries/scan.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "archives/unpack.h"
#include "binaries/package_names.h"

#define START_BYTES 4096

typedef struct {
    dev_t device;
    ino_t inode;
    bool is_open; /* a folder that is being walked */
} identity;

/* One file that is being unpacked. */
typedef struct {
    cg_binary_scan *scan;
    const char *path;
    bool named;
    size_t reports; /* of code and of problems */
} package;

static int compare_identities(const void *left, const void *right) {
    const identity *a = left;
    const identity *b = right;
    if (a->device != b->device)
        return a->device < b->device ? -1 : 1;
    return (a->inode > b->inode) - (a->inode < b->inode);
}

/* Adds the file to those seen. Returns NULL if memory has run out. */
static identity *mark_seen(cg_binary_scan *scan, const struct stat *status, bool *is_new) {
    identity *fresh = malloc(sizeof *fresh);
    if (fresh)
        *fresh = (identity){status->st_dev, status->st_ino, false};
    identity **stored = fresh ? (identity **)tsearch(fresh, &scan->seen, compare_identities) : NULL;
    *is_new = stored && *stored == fresh;
    if (!*is_new)
        free(fresh);
    return stored ? *stored : NULL;
}

/* Returns whether it reported the file. */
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
    return problem || code.modules || named;
}

static bool is_named(const package *outer, const char *path) {
    return outer->named && cg_equal(path, outer->path);
}

static void on_member(void *context, const char *path, cg_stream *stream) {
    package *outer = context;
    cg_bytes start = cg_peek_block(stream);
    bool named = is_named(outer, path);
    if (named && start.size == 0)
        cg_fail_stream(stream, "it is empty");
    int descriptor = named || cg_may_hold_code(start) ? cg_stream_as_file(stream) : -1;
    if (descriptor >= 0)
        outer->reports += read_binary(outer->scan, path, descriptor, named);
}

static void on_problem(void *context, const char *path, const char *problem) {
    package *outer = context;
    outer->scan->failed(outer->scan->context, path, problem);
    outer->reports++;
}

static bool is_data(void *context, const char *path) {
    return !is_named(context, path) && !cg_is_package_name(path);
}

static void read_package(cg_binary_scan *scan, const char *path, int descriptor, bool named) {
    static const cg_code no_code;
    package outer = {scan, path, named};
    cg_unpack(&(cg_unpack_visitor){on_member, on_problem, is_data, &outer}, path, descriptor);
    if (named && outer.reports == 0)
        scan->found(scan->context, path, &no_code);
}

static void read_file(cg_binary_scan *scan, const char *path, const struct stat *status,
                      bool named) {
    unsigned char buffer[START_BYTES];
    size_t size;
    int descriptor = cg_open_regular(path, &size);
    ssize_t length = descriptor < 0 ? -1 : pread(descriptor, buffer, sizeof buffer, 0);
    cg_bytes start = {buffer, length < 0 ? 0 : (size_t)length};
    bool is_packed =
        (named || !scan->skips_archives) && cg_archive_type_of(start).kind != CG_NOT_PACKED;
    bool is_new = false;
    if (length < 0 || (length == 0 && named))
        scan->failed(scan->context, path, length < 0 ? strerror(errno) : "it is empty");
    else if (named || is_packed || cg_may_hold_code(start))
        is_new = !mark_seen(scan, status, &is_new) || is_new || named;
    if (is_new && is_packed)
        read_package(scan, path, descriptor, named);
    else if (is_new)
        read_binary(scan, path, descriptor, named);
    if (descriptor >= 0)
        close(descriptor);
}

static void read_path(cg_binary_scan *scan, const char *path, bool named);

static void read_folder(cg_binary_scan *scan, const char *path, const struct stat *status) {
    bool is_new;
    identity *folder = mark_seen(scan, status, &is_new);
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
    if (cg_equal(path, "-"))
        read_package(scan, "standard input", STDIN_FILENO, true);
    else
        read_path(scan, path, true);
}

void cg_end_binary_scan(cg_binary_scan *scan) {
    tdestroy(scan->seen, free);
    scan->seen = NULL;
}
