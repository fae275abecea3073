/* Tells by a file's name whether a zip file or a compressed file is meant to hold binaries. Their
 * content cannot show that cheaply: checkpoints and .npz files are zip files too. */
#pragma once

#include <stdbool.h>

bool cg_is_package_name(const char *path);
