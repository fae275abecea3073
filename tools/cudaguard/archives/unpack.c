/* Each layer has a libarchive reader of its own, with only that layer's format enabled. A damaged
 * archive is then an error, where libarchive's own detection would take it for a plain file. */
#include "archives/unpack.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

#include "archives/gzip_check.h"

typedef struct {
    const cg_unpack_visitor *visitor;
    uint64_t unpacked; /* bytes */
} walk;

/* An archive or a compressed file that is being read. */
typedef struct {
    walk *walk;
    cg_stream *input;
    cg_archive_type type;
    int depth;
    struct archive *archive;
    cg_gzip_check *gzip_check; /* or NULL */
} layer;

static bool is_over_limit(const walk *all) {
    return all->unpacked > (uint64_t)CG_MAX_UNPACKED_GIB << 30;
}

/* If the layer's input has failed, that is the cause. `detail` may be NULL. */
static void fail_as_corrupt(const layer *one, cg_stream *stream, const char *detail) {
    if (one->input->problem[0] && stream != one->input)
        cg_fail_stream(stream, "%s", one->input->problem);
    else if (archive_errno(one->archive) == ENOMEM)
        cg_fail_stream(stream, "memory ran out");
    else if (detail)
        cg_fail_stream(stream, "its %s data is cut off or corrupt (%.*s)", one->type.name,
                       (int)strcspn(detail, "\n"), detail);
    else
        cg_fail_stream(stream, "its %s data is cut off or corrupt", one->type.name);
}

static la_ssize_t feed_libarchive(struct archive *archive, void *context, const void **data) {
    (void)archive;
    layer *one = context;
    cg_bytes block = cg_read_block(one->input);
    if (one->gzip_check)
        cg_add_gzip_input(one->gzip_check, block);
    *data = block.data;
    return block.size == 0 && one->input->problem[0] ? ARCHIVE_FATAL : (la_ssize_t)block.size;
}

static void verify_gzip(const layer *one, cg_stream *content) {
    if (one->gzip_check &&
        cg_is_gzip_corrupt(one->gzip_check, (uint64_t)archive_filter_bytes(one->archive, -1)))
        fail_as_corrupt(one, content, "wrong checksum");
}

static ssize_t read_member(cg_stream *stream, void *buffer, size_t size) {
    layer *one = stream->source;
    la_ssize_t length = archive_read_data(one->archive, buffer, size);
    if (length < 0) {
        fail_as_corrupt(one, stream, archive_error_string(one->archive));
        return -1;
    }
    one->walk->unpacked += (uint64_t)length;
    if (is_over_limit(one->walk))
        cg_fail_stream(stream, "the file unpacks to more than %d GiB, the most that is read",
                       CG_MAX_UNPACKED_GIB);
    if (one->gzip_check)
        cg_add_gzip_output(one->gzip_check, (cg_bytes){buffer, (size_t)length});
    if (length == 0)
        verify_gzip(one, stream);
    return length;
}

static bool open_layer(layer *one) {
    static int (*const enable[])(struct archive *) = {
        [CG_ZIP] = archive_read_support_format_zip_seekable,
        [CG_TAR] = archive_read_support_format_tar,
        [CG_DEB] = archive_read_support_format_ar,
        [CG_GZIP] = archive_read_support_filter_gzip,
        [CG_BZIP2] = archive_read_support_filter_bzip2,
        [CG_XZ] = archive_read_support_filter_xz,
        [CG_ZSTD] = archive_read_support_filter_zstd};
    cg_archive_kind kind = one->type.kind;
    one->archive = archive_read_new();
    one->gzip_check = kind == CG_GZIP ? calloc(1, sizeof *one->gzip_check) : NULL;
    if (!one->archive || (kind == CG_GZIP && !one->gzip_check)) {
        cg_fail_stream(one->input, "memory ran out");
        return false;
    }
    /* With a warning, libarchive would run an external program. */
    if (enable[kind](one->archive) != ARCHIVE_OK) {
        cg_fail_stream(one->input, "this build's libarchive cannot read %s", one->type.name);
        return false;
    }
    if (cg_is_compression(kind)) {
        archive_read_support_format_raw(one->archive);
        archive_read_support_format_empty(one->archive);
    }
    /* Only a zip file's directory, which is at its end, lists its members reliably. */
    int file = kind == CG_ZIP ? cg_stream_as_file(one->input) : -1;
    if (kind == CG_ZIP && file < 0)
        return false;
    int status = kind == CG_ZIP ? archive_read_open_fd(one->archive, file, CG_STREAM_BLOCK_SIZE)
                                : archive_read_open(one->archive, one, NULL, feed_libarchive, NULL);
    /* The count includes the input, and a filter does not accept a header that is damaged. */
    if (status == ARCHIVE_OK &&
        (!cg_is_compression(kind) || archive_filter_count(one->archive) > 1))
        return true;
    fail_as_corrupt(one, one->input, NULL);
    return false;
}

/* libarchive converts a member's name to the locale's encoding, and drops one that it cannot. */
static int read_header(const layer *one, struct archive_entry **entry, const char **name) {
    static locale_t utf8;
    if (!utf8)
        utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    locale_t previous = uselocale(utf8);
    int status = archive_read_next_header(one->archive, entry);
    status = status == ARCHIVE_WARN ? ARCHIVE_OK : status;
    *name = status == ARCHIVE_OK ? archive_entry_pathname(*entry) : NULL;
    uselocale(previous);
    return status;
}

static void visit_stream(walk *all, const char *path, cg_stream *stream, int depth);

static bool is_data(const walk *all, const char *path) {
    return all->visitor->is_data && all->visitor->is_data(all->visitor->context, path);
}

/* Returns false if not even the first block could be decompressed. */
static bool read_compressed(layer *one, const char *path) {
    struct archive_entry *entry;
    const char *name;
    int status = read_header(one, &entry, &name);
    if (status != ARCHIVE_OK && status != ARCHIVE_EOF) {
        fail_as_corrupt(one, one->input, archive_error_string(one->archive));
        return false;
    }
    if (archive_filter_count(one->archive) > 2) { /* compressed twice: the output is the inner's */
        free(one->gzip_check);
        one->gzip_check = NULL;
    }
    cg_stream *content = cg_open_custom_stream(read_member, one);
    if (!content) {
        cg_fail_stream(one->input, "memory ran out");
        return true;
    }
    if (status == ARCHIVE_EOF) {
        content->has_ended = true;
        verify_gzip(one, content);
    }
    bool has_content = cg_peek_block(content).size > 0;
    visit_stream(one->walk, path, content, one->depth + 1);
    if (content->problem[0])
        cg_fail_stream(one->input, "%s", content->problem);
    cg_close_stream(content);
    return has_content;
}

/* Returns whether it reported a problem. */
static bool visit_member(layer *one, const char *path, struct archive_entry *entry,
                         const char *name) {
    const cg_unpack_visitor *visitor = one->walk->visitor;
    cg_stream *member = cg_open_custom_stream(read_member, one);
    cg_buffer member_path = {0};
    name = !name ? "(unnamed)" : cg_starts_with(name, "./") ? name + 2 : name;
    cg_buffer_printf(&member_path, "%s/%s", path, name);
    bool is_reported = false;
    if (!member || member_path.failed) {
        cg_fail_stream(one->input, "memory ran out");
    } else {
        member->size = (uint64_t)archive_entry_size(entry);
        if (archive_entry_is_encrypted(entry))
            cg_fail_stream(member, "it is encrypted");
        else
            visit_stream(one->walk, member_path.data, member, one->depth + 1);
        /* A problem that came from the archive's input is reported for the archive. */
        is_reported = member->problem[0] && !cg_equal(member->problem, one->input->problem);
    }
    if (is_reported)
        visitor->failed(visitor->context, member_path.data, member->problem);
    cg_buffer_free(&member_path);
    cg_close_stream(member);
    return is_reported;
}

/* libarchive takes the end of the input for the end of the archive, if it falls between members. A
 * whole tar file has an end marker there, and a whole deb file has nothing. */
static bool ends_properly(const layer *one) {
    int64_t last_header = archive_read_header_position(one->archive);
    if (one->type.kind == CG_TAR)
        return archive_filter_bytes(one->archive, 0) > last_header;
    return one->type.kind != CG_DEB || one->input->position <= (uint64_t)last_header;
}

static void read_members(layer *one, const char *path) {
    struct archive_entry *entry;
    const char *name;
    int status = ARCHIVE_OK;
    bool last_member_failed = false;
    while (!is_over_limit(one->walk) && (status = read_header(one, &entry, &name)) == ARCHIVE_OK) {
        mode_t type = archive_entry_filetype(entry);
        last_member_failed =
            (type == AE_IFREG || type == 0) && visit_member(one, path, entry, name);
    }
    if (status == ARCHIVE_EOF ? !ends_properly(one) : status != ARCHIVE_OK && !last_member_failed)
        fail_as_corrupt(one, one->input, archive_error_string(one->archive));
    /* A checksum of the input, if it has one, is verified only at its end. */
    while (status == ARCHIVE_EOF && cg_read_block(one->input).size > 0)
        continue;
}

/* Leaves any problem of the stream as a whole in the stream, for the caller to report. */
static void visit_stream(walk *all, const char *path, cg_stream *stream, int depth) {
    layer one = {all, stream, cg_archive_type_of(cg_peek_block(stream)), depth};
    cg_archive_kind kind = one.type.kind;
    if (kind == CG_NOT_PACKED) {
        all->visitor->file(all->visitor->context, path, stream);
    } else if (kind == CG_EMPTY_ZIP ||
               ((kind == CG_ZIP || kind == CG_OTHER_COMPRESSION) && is_data(all, path))) {
        return;
    } else if (kind == CG_OTHER_ARCHIVE || kind == CG_OTHER_COMPRESSION) {
        cg_fail_stream(stream, "it is in %s format, which cudaguard cannot read: unpack it first",
                       one.type.name);
    } else if (depth == CG_MAX_LAYERS) {
        cg_fail_stream(stream, "it is packed in more than %d layers: unpack it first",
                       CG_MAX_LAYERS);
    } else if (!cg_is_compression(kind)) {
        if (open_layer(&one))
            read_members(&one, path);
    } else {
        bool may_be_ignored = !stream->problem[0] && is_data(all, path);
        if (!(open_layer(&one) && read_compressed(&one, path)) && may_be_ignored)
            stream->problem[0] = '\0';
    }
    archive_read_free(one.archive);
    free(one.gzip_check);
}

void cg_unpack(const cg_unpack_visitor *visitor, const char *path, int descriptor) {
    cg_stream *stream = cg_open_stream(descriptor);
    if (stream)
        visit_stream(&(walk){visitor}, path, stream, 0);
    if (!stream || stream->problem[0])
        visitor->failed(visitor->context, path, stream ? stream->problem : "memory ran out");
    cg_close_stream(stream);
}
