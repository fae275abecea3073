/* File access that is safe inside the user's process. It keeps no descriptor open and never blocks
 * on a FIFO. A closed pipe or a file size limit raises no signal. Failures set errno. */
#pragma once

#include <limits.h>

#include "core/base/buffer.h"

typedef struct {
    const unsigned char *data;
    size_t size;
} cg_bytes;

/* Opens a regular file for reading. Returns -1 for anything else. */
int cg_open_regular(const char *path, size_t *size);

/* Maps a whole regular file. Returns false if that fails, or if the file is empty. */
bool cg_map_file(const char *path, cg_bytes *bytes);
bool cg_map_descriptor(int descriptor, cg_bytes *bytes);
void cg_unmap_file(cg_bytes *bytes);

bool cg_write_all(int descriptor, const char *data, size_t length);
bool cg_append_file(const char *path, const char *data, size_t length);

/* Replaces the file atomically, so a reader sees either the old content or the new. */
bool cg_replace_file(const char *path, const char *data, size_t length);

/* Like cg_replace_file, but only the file's owner may read it. The caller names the temporary file
 * `partial` beforehand, so this function needs little stack and is safe in a signal handler. */
bool cg_replace_private_file(const char *path, const char *partial, const char *data,
                             size_t length);
bool cg_name_partial_file(const char *path, char partial[PATH_MAX]);

/* Creates a folder and its parents. */
bool cg_make_folder(const char *path);

/* Calls `visit` with the path of each entry whose name ends in `suffix`, in order of name. Returns
 * false if the folder cannot be read. */
bool cg_list_folder(const char *folder, const char *suffix,
                    void (*visit)(const char *path, void *context), void *context);

/* Writes nothing if the program has closed its standard error. */
void cg_write_stderr(const cg_buffer *text);

/* Prints "cudaguard: MESSAGE" on standard error, as one printable line. */
void cg_print_error(const char *format, ...) CG_PRINTF(1);
