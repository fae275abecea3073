/* Reads a file, a pipe or a member of an archive in blocks, from start to end. */
#pragma once

#include <sys/types.h>

#include "core/base/files.h"

#define CG_STREAM_BLOCK_SIZE (128 << 10)
#define CG_MAX_TEMPORARY_GIB 16

typedef struct cg_stream cg_stream;

/* Works like read(2), but on failure it calls cg_fail_stream. */
typedef ssize_t cg_stream_reader(cg_stream *stream, void *buffer, size_t size);

struct cg_stream {
    cg_stream_reader *read;
    void *source;      /* for `read` */
    int descriptor;    /* or -1 */
    bool is_seekable;  /* the descriptor is a regular file that holds just this stream */
    uint64_t size;     /* as an archive declares it, or 0 */
    uint64_t position; /* how many bytes `read` has given */
    char problem[256]; /* why the stream ended early, or "" */

    bool has_ended, is_peeked, owns_descriptor;
    size_t length;
    unsigned char block[CG_STREAM_BLOCK_SIZE];
};

/* Both return NULL if memory has run out. The descriptor stays the caller's. */
cg_stream *cg_open_stream(int descriptor);
cg_stream *cg_open_custom_stream(cg_stream_reader *reader, void *source);
void cg_close_stream(cg_stream *stream);

/* Returns the next block, which is valid until the next call. Only the last block is short. It is
 * empty at the end, and after a problem. */
cg_bytes cg_read_block(cg_stream *stream);

/* Returns the same block without consuming it. */
cg_bytes cg_peek_block(cg_stream *stream);

/* Makes a stream that has not been consumed available as a regular file, which the stream owns. If
 * need be, it is copied to an unnamed file in TMPDIR. Returns -1 after a problem. */
int cg_stream_as_file(cg_stream *stream);

/* Ends the stream with this problem, unless it already has one. */
void cg_fail_stream(cg_stream *stream, const char *format, ...) CG_PRINTF(2);
