#include "archives/archive_type.h"

#include "core/probe/elf_file.h"

#define MAGIC(text) text, sizeof(text) - 1

/* A tar file comes first, because it starts with a member's name, which may be anything. */
static const struct {
    cg_archive_type type;
    size_t offset;
    const char *bytes;
    size_t length;
} signatures[] = {
    {{CG_TAR, "tar"}, 257, MAGIC("ustar\0")},
    {{CG_TAR, "tar"}, 257, MAGIC("ustar  \0")},
    {{CG_ZIP, "zip"}, 0, MAGIC("PK\3\4")},
    {{CG_EMPTY_ZIP, "zip"}, 0, MAGIC("PK\5\6")},
    {{CG_DEB, "deb"}, 0, MAGIC("!<arch>\ndebian-binary")},
    {{CG_GZIP, "gzip"}, 0, MAGIC("\x1f\x8b\x08")},
    {{CG_BZIP2, "bzip2"}, 0, MAGIC("BZh")},
    {{CG_XZ, "xz"}, 0, MAGIC("\xfd\x37zXZ")},
    {{CG_ZSTD, "zstd"}, 0, MAGIC("\x28\xb5\x2f\xfd")},
    {{CG_ZSTD, "zstd"}, 0, MAGIC("\x50\x2a\x4d\x18")}, /* a skippable frame, as pzstd writes */
    {{CG_OTHER_ARCHIVE, "RPM"}, 0, MAGIC("\xed\xab\xee\xdb")},
    {{CG_OTHER_ARCHIVE, "7-Zip"}, 0, MAGIC("7z\xbc\xaf\x27\x1c")},
    {{CG_OTHER_ARCHIVE, "RAR"}, 0, MAGIC("Rar!\x1a\x07")},
    {{CG_OTHER_ARCHIVE, "cpio"}, 0, MAGIC("0707010")},
    {{CG_OTHER_ARCHIVE, "SquashFS"}, 0, MAGIC("hsqs")},
    {{CG_OTHER_ARCHIVE, "Apptainer"}, 32, MAGIC("SIF_MAGIC")},
    {{CG_OTHER_COMPRESSION, "LZ4"}, 0, MAGIC("\x04\x22\x4d\x18")},
    {{CG_OTHER_COMPRESSION, "lzip"}, 0, MAGIC("LZIP")},
    {{CG_OTHER_COMPRESSION, "compress"}, 0, MAGIC("\x1f\x9d\x90")},
};

cg_archive_type cg_archive_type_of(cg_bytes start) {
    for (size_t i = 0; i < CG_COUNT(signatures); i++) {
        cg_bytes field = cg_slice(start, signatures[i].offset, signatures[i].length);
        if (field.data && memcmp(field.data, signatures[i].bytes, field.size) == 0)
            return signatures[i].type;
    }
    return (cg_archive_type){CG_NOT_PACKED};
}
