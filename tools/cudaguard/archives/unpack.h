/* Visits the plain files in a stream, through any archives and compression around them. */
#pragma once

#include "archives/archive_type.h"
#include "archives/stream.h"

#define CG_MAX_LAYERS 8         /* a .tar.gz has two */
#define CG_MAX_UNPACKED_GIB 256 /* from one stream, summed over its layers */

typedef struct {
    /* A member's path is its archive's, a slash and its name. Compression adds nothing to a path.
     * The function may leave the stream unread. It gives a problem to cg_fail_stream. */
    void (*file)(void *context, const char *path, cg_stream *stream);
    /* Called once for each stream that ended with a problem. */
    void (*failed)(void *context, const char *path, const char *problem);
    /* Whether the file at this path is probably data, which need not be read. Such a file is not
     * opened if it is a zip file, and is not reported if its first block cannot be decompressed.
     * If the function is NULL, no file is. */
    bool (*is_data)(void *context, const char *path);
    void *context;
} cg_unpack_visitor;

/* Reads from the descriptor's current position. It may be a pipe. */
void cg_unpack(const cg_unpack_visitor *visitor, const char *path, int descriptor);
