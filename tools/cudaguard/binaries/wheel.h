/* Reads the members of a wheel, or any zip file. */
#pragma once

#include "core/base/files.h"

#define CG_MAX_MEMBER_SIZE (UINT64_C(16) << 30)

/* `descriptor` holds the unpacked member, unless there is a `problem`. */
typedef void (*cg_member_visitor)(void *context, const char *name, int descriptor,
                                  const char *problem);

/* Unpacks each member that may hold GPU code into a temporary file, and visits it. An archive among
 * them is visited as a problem. Returns NULL, or what is wrong with the archive. */
const char *cg_read_wheel(int descriptor, size_t size, cg_member_visitor visit, void *context);
