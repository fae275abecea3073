#include "archives/archive_type.h"

#include <limits.h>
#include <stdio.h>

#include "core/probe/elf_file.h"

typedef struct {
    const char *bytes;
    size_t offset;
} magic;

static const magic archives[] = {
    {"ustar", 257},             /* tar */
    {"!<arch>\ndebian-binary"}, /* deb */
    {"\xed\xab\xee\xdb"},       /* rpm */
    {"7z\xbc\xaf\x27\x1c"},     /* 7-Zip */
    {"Rar!\x1a\x07"},           /* RAR */
    {"hsqs"},                   /* SquashFS */
    {"SIF_MAGIC", 32},          /* Apptainer */
    {0},
};

static const magic compressions[] = {
    {"\x1f\x8b\x08"},     /* gzip */
    {"BZh"},              /* bzip2 */
    {"\xfd\x37zXZ"},      /* xz */
    {"\x28\xb5\x2f\xfd"}, /* Zstandard */
    {"\x04\x22\x4d\x18"}, /* LZ4 */
    {"LZIP"},             /* lzip */
    {0},
};

static const char *const zip_packages[] = {".whl", ".conda", ".zip", ".egg",
                                           ".jar", ".nupkg", NULL};
static const char *const compressed_tars[] = {".tgz", ".tbz", ".tbz2", ".txz", ".tzst", NULL};
static const char *const binaries[] = {".tar",    ".cpio",  ".so",  ".a", ".o",
                                       ".fatbin", ".cubin", ".ptx", NULL};

static bool has_magic(cg_bytes start, const magic *list) {
    for (; list->bytes; list++) {
        cg_bytes field = cg_slice(start, list->offset, strlen(list->bytes));
        if (field.data && memcmp(field.data, list->bytes, field.size) == 0)
            return true;
    }
    return false;
}

static bool is_name_of_compressed_binary(const char *name) {
    const char *suffix = strrchr(name, '.');
    char stem[NAME_MAX + 1];
    snprintf(stem, sizeof stem, "%.*s", suffix ? (int)(suffix - name) : 0, name);
    return cg_any(cg_ends_with, name, compressed_tars) || cg_any(cg_ends_with, stem, binaries) ||
           cg_any(cg_ends_with, stem, zip_packages) || cg_contains(stem, ".so.");
}

bool cg_is_zip(cg_bytes start) {
    return has_magic(start, (const magic[]){{"PK\3\4"}, {0}});
}

bool cg_is_zip_package(const char *name, cg_bytes start) {
    return cg_is_zip(start) && cg_any(cg_ends_with, name, zip_packages);
}

bool cg_is_packed(const char *name, cg_bytes start, bool named) {
    name = cg_base_name(name);
    /* Time zones, which nearly every Python environment has. */
    if (!named && cg_equal(name, "dateutil-zoneinfo.tar.gz"))
        return false;
    return has_magic(start, archives) || cg_is_zip_package(name, start) ||
           (has_magic(start, compressions) && (named || is_name_of_compressed_binary(name)));
}
