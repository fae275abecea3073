#include "binaries/wheel.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

#include "archives/archive_type.h"
#include "core/probe/elf_file.h"
#include "core/probe/fatbin.h"

#define BLOCK_SIZE 65536
#define IS_IN_ZIP64 UINT32_MAX
#define ENCRYPTED 1 /* among a member's flags */

enum {
    END_SIZE = 22,
    LOCATOR_SIZE = 20,
    ENTRY_SIZE = 46,
    LOCAL_SIZE = 30,
    STORED = 0,
    DEFLATED = 8
};

static const char corrupt[] = "the zip archive is cut off or corrupt";

typedef struct {
    uint64_t size, packed_size, offset, method, checksum;
} member;

/* Read, not mapped, so that a large archive takes no memory. Empty if the file is too short. */
static cg_bytes read_at(int descriptor, uint64_t offset, unsigned char *buffer, size_t size) {
    bool whole =
        offset <= INT64_MAX && pread(descriptor, buffer, size, (off_t)offset) == (ssize_t)size;
    return whole ? (cg_bytes){buffer, size} : (cg_bytes){0};
}

static bool find_directory(int descriptor, size_t size, uint64_t *offset, uint64_t *count) {
    unsigned char buffer[BLOCK_SIZE + END_SIZE + LOCATOR_SIZE];
    size_t length = size < sizeof buffer ? size : sizeof buffer;
    cg_bytes tail = read_at(descriptor, size - length, buffer, length);
    for (size_t end = tail.size; end >= END_SIZE; end--) {
        size_t at = end - END_SIZE;
        if (cg_field(tail, at, 4) != 0x06054b50)
            continue;
        *count = cg_field(tail, at + 10, 2);
        *offset = cg_field(tail, at + 16, 4);
        if (at >= LOCATOR_SIZE && cg_field(tail, at - LOCATOR_SIZE, 4) == 0x07064b50) {
            cg_bytes end64 =
                read_at(descriptor, cg_field(tail, at - LOCATOR_SIZE + 8, 8), buffer, 56);
            *count = cg_field(end64, 32, 8);
            *offset = cg_field(end64, 48, 8);
            return end64.data != NULL;
        }
        return true;
    }
    return false;
}

static void read_zip64_fields(cg_bytes extra, member *one) {
    uint64_t *fields[] = {&one->size, &one->packed_size, &one->offset};
    size_t at = 0;
    while (at + 4 <= extra.size && cg_field(extra, at, 2) != 1)
        at += 4 + cg_field(extra, at + 2, 2);
    at += 4;
    for (size_t i = 0; i < CG_COUNT(fields); i++) {
        if (*fields[i] == IS_IN_ZIP64) {
            *fields[i] = cg_field(extra, at, 8);
            at += 8;
        }
    }
}

static int open_scratch_file(void) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/cudaguard-XXXXXX",
             getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    int descriptor = mkstemp(path);
    if (descriptor >= 0)
        unlink(path);
    return descriptor;
}

/* The member's next bytes. Empty at its end, or where it is broken. */
static cg_bytes next_block(int archive, member *left, z_stream *stream, unsigned char *packed,
                           unsigned char *block) {
    stream->next_out = block;
    stream->avail_out = BLOCK_SIZE;
    for (int status = Z_OK; status == Z_OK && stream->avail_out > 0;) {
        if (stream->avail_in == 0 && left->packed_size > 0) {
            size_t size = left->packed_size < BLOCK_SIZE ? left->packed_size : BLOCK_SIZE;
            cg_bytes part = read_at(archive, left->offset, packed, size);
            left->offset += size;
            left->packed_size -= size;
            if (left->method == STORED || !part.data)
                return part;
            stream->next_in = packed;
            stream->avail_in = (unsigned)size;
        }
        status = inflate(stream, Z_NO_FLUSH);
    }
    return (cg_bytes){block, BLOCK_SIZE - stream->avail_out};
}

/* Leaves `*scratch` at -1 for a member that cannot hold GPU code. */
static const char *unpack(int archive, const char *name, member left, z_stream *stream,
                          int *scratch) {
    static unsigned char packed[BLOCK_SIZE];
    static unsigned char block[BLOCK_SIZE];
    uint64_t total = 0;
    unsigned long checksum = crc32(0, NULL, 0);
    for (cg_bytes part; (part = next_block(archive, &left, stream, packed, block)).size > 0;) {
        if (total == 0 && cg_is_packed(name, part, false))
            return CG_PACKED_PROBLEM;
        if (total == 0 && !cg_may_hold_code(part))
            return NULL;
        if (left.size > CG_MAX_MEMBER_SIZE)
            return "it is larger than 16 GiB, the most that is unpacked";
        if (total == 0)
            *scratch = open_scratch_file();
        total += part.size;
        checksum = crc32(checksum, part.data, (unsigned)part.size);
        if (total > left.size)
            return corrupt;
        if (*scratch < 0 || !cg_write_all(*scratch, (const char *)part.data, part.size))
            return "it cannot be unpacked: TMPDIR is full, or cannot be written";
    }
    return total == left.size && checksum == left.checksum ? NULL : corrupt;
}

static void read_member(int archive, const char *name, member one, cg_member_visitor visit,
                        void *context) {
    unsigned char buffer[LOCAL_SIZE];
    cg_bytes local = read_at(archive, one.offset, buffer, sizeof buffer);
    one.offset += LOCAL_SIZE + cg_field(local, 26, 2) + cg_field(local, 28, 2);
    z_stream stream = {0};
    int scratch = -1;
    const char *problem = !cg_is_zip(local)                   ? corrupt
                          : cg_field(local, 6, 2) & ENCRYPTED ? "it is encrypted"
                          : one.method != STORED && one.method != DEFLATED
                              ? "it is packed by a method other than deflate"
                          : inflateInit2(&stream, -MAX_WBITS) != Z_OK
                              ? "memory ran out"
                              : unpack(archive, name, one, &stream, &scratch);
    inflateEnd(&stream);
    if (problem || scratch >= 0)
        visit(context, name, scratch, problem);
    if (scratch >= 0)
        close(scratch);
}

const char *cg_read_wheel(int descriptor, size_t size, cg_member_visitor visit, void *context) {
    static unsigned char buffer[ENTRY_SIZE + 2 * UINT16_MAX];
    uint64_t offset;
    uint64_t count;
    if (!find_directory(descriptor, size, &offset, &count))
        return corrupt;
    for (; count > 0; count--) {
        cg_bytes entry = read_at(descriptor, offset, buffer, ENTRY_SIZE);
        size_t name_length = cg_field(entry, 28, 2);
        size_t extra_length = cg_field(entry, 30, 2);
        entry = read_at(descriptor, offset, buffer, ENTRY_SIZE + name_length + extra_length);
        if (cg_field(entry, 0, 4) != 0x02014b50)
            return corrupt;
        offset += entry.size + cg_field(entry, 32, 2);
        member one = {cg_field(entry, 24, 4), cg_field(entry, 20, 4), cg_field(entry, 42, 4),
                      cg_field(entry, 10, 2), cg_field(entry, 16, 4)};
        read_zip64_fields(cg_slice(entry, ENTRY_SIZE + name_length, extra_length), &one);
        char name[PATH_MAX];
        snprintf(name, sizeof name, "%.*s", (int)name_length, buffer + ENTRY_SIZE);
        read_member(descriptor, name, one, visit, context);
    }
    return NULL;
}
