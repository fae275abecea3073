/* Reads this process's memory at an address that may be invalid. */
#pragma once

#include "core/base/common.h"

/* Returns false where a plain read would crash. */
bool cg_safe_read(const void *address, void *out, size_t size);
