/* Recognises archives and compressed files, so that one that is not read is not taken for a file
 * without GPU code. `start` is the file's first bytes. */
#pragma once

#include "core/base/files.h"

bool cg_is_zip(cg_bytes start);

/* Whether it is a zip file that its name calls a package. Checkpoints are zip files too. */
bool cg_is_zip_package(const char *name, cg_bytes start);

/* Whether it is an archive or a compressed file that may hold binaries. Unless the user `named` the
 * file, compressed data such as a .csv.gz does not count. */
bool cg_is_packed(const char *name, cg_bytes start, bool named);

#define CG_PACKED_PROBLEM \
    "it is an archive or a compressed file that inspect cannot read: unpack it first"
