/* Recognises archives and compressed files by their first bytes. */
#pragma once

#include "core/base/files.h"

typedef enum {
    CG_NOT_PACKED,
    CG_ZIP,
    CG_EMPTY_ZIP, /* which libarchive does not accept */
    CG_TAR,
    CG_DEB,
    CG_OTHER_ARCHIVE, /* known, so that it is not taken for a plain file, but not readable */
    CG_GZIP,
    CG_BZIP2,
    CG_XZ,
    CG_ZSTD,
    CG_OTHER_COMPRESSION,
} cg_archive_kind;

typedef struct {
    cg_archive_kind kind;
    const char *name; /* for messages */
} cg_archive_type;

cg_archive_type cg_archive_type_of(cg_bytes start);

static inline bool cg_is_compression(cg_archive_kind kind) {
    return kind >= CG_GZIP;
}
