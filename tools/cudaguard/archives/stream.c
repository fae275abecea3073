#include "archives/stream.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

void cg_fail_stream(cg_stream *stream, const char *format, ...) {
    stream->has_ended = true;
    if (stream->problem[0])
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(stream->problem, sizeof stream->problem, format, arguments);
    va_end(arguments);
}

static ssize_t read_descriptor(cg_stream *stream, void *buffer, size_t size) {
    ssize_t length = TEMP_FAILURE_RETRY(read(stream->descriptor, buffer, size));
    if (length < 0)
        cg_fail_stream(stream, "%s", strerror(errno));
    return length;
}

cg_stream *cg_open_custom_stream(cg_stream_reader *reader, void *source) {
    cg_stream *stream = malloc(sizeof *stream);
    if (!stream)
        return NULL;
    memset(stream, 0, offsetof(cg_stream, block));
    stream->read = reader;
    stream->source = source;
    stream->descriptor = -1;
    return stream;
}

cg_stream *cg_open_stream(int descriptor) {
    cg_stream *stream = cg_open_custom_stream(read_descriptor, NULL);
    if (!stream)
        return NULL;
    struct stat status;
    stream->descriptor = descriptor;
    stream->is_seekable = fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) &&
                          lseek(descriptor, 0, SEEK_CUR) == 0;
    return stream;
}

void cg_close_stream(cg_stream *stream) {
    if (stream && stream->owns_descriptor)
        close(stream->descriptor);
    free(stream);
}

cg_bytes cg_peek_block(cg_stream *stream) {
    if (!stream->is_peeked)
        stream->length = 0;
    stream->is_peeked = true;
    while (!stream->has_ended && stream->length < sizeof stream->block) {
        ssize_t length = stream->read(stream, stream->block + stream->length,
                                      sizeof stream->block - stream->length);
        if (length <= 0) {
            stream->has_ended = true;
            break;
        }
        stream->length += (size_t)length;
        stream->position += (size_t)length;
    }
    return (cg_bytes){stream->block, stream->length};
}

cg_bytes cg_read_block(cg_stream *stream) {
    cg_bytes block = cg_peek_block(stream);
    stream->is_peeked = false;
    return block;
}

static void copy_to_temporary_file(cg_stream *stream) {
    const uint64_t limit = (uint64_t)CG_MAX_TEMPORARY_GIB << 30;
    const char *folder = getenv("TMPDIR");
    folder = folder && *folder ? folder : "/tmp";
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/cudaguard-XXXXXX", folder);
    int file = mkstemp(path);
    bool is_written = file >= 0 && unlink(path) == 0;
    for (cg_bytes block; is_written && (block = cg_read_block(stream)).size > 0;) {
        if (stream->size > limit || stream->position > limit)
            cg_fail_stream(stream, "it is larger than %d GiB, the most that is unpacked",
                           CG_MAX_TEMPORARY_GIB);
        else
            is_written = cg_write_all(file, (const char *)block.data, block.size);
    }
    if (!is_written)
        cg_fail_stream(stream, "it cannot be unpacked into TMPDIR (%s): %s", folder,
                       strerror(errno));
    stream->descriptor = file;
    stream->owns_descriptor = stream->is_seekable = file >= 0;
}

int cg_stream_as_file(cg_stream *stream) {
    if (!stream->is_seekable)
        copy_to_temporary_file(stream);
    stream->has_ended = true;
    if (stream->is_seekable && lseek(stream->descriptor, 0, SEEK_SET) != 0)
        cg_fail_stream(stream, "%s", strerror(errno));
    return stream->problem[0] ? -1 : stream->descriptor;
}
