#include "binaries/package_names.h"

#include <limits.h>
#include <stdio.h>

#include "core/base/common.h"

static const char *const zip_packages[] = {".whl", ".conda", ".zip", ".egg",
                                           ".jar", ".nupkg", NULL};
static const char *const compressed_tars[] = {".tgz", ".tbz", ".tbz2", ".txz", ".tzst", NULL};
static const char *const compressions[] = {".gz", ".bz2", ".xz", ".zst", ".lz4", ".lz", ".Z", NULL};
static const char *const binaries[] = {".tar",    ".cpio",  ".so",  ".a", ".o",
                                       ".fatbin", ".cubin", ".ptx", NULL};

bool cg_is_package_name(const char *path) {
    const char *name = cg_base_name(path);
    if (cg_any(cg_ends_with, name, zip_packages) || cg_any(cg_ends_with, name, compressed_tars))
        return true;
    if (!cg_any(cg_ends_with, name, compressions))
        return false;
    char stem[NAME_MAX + 1];
    snprintf(stem, sizeof stem, "%.*s", (int)(strrchr(name, '.') - name), name);
    return cg_any(cg_ends_with, stem, binaries) || cg_any(cg_ends_with, stem, zip_packages) ||
           cg_contains(stem, ".so.");
}
