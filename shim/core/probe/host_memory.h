/* Tells ordinary host memory from the rest of the address space, without touching it. */
#pragma once

#include "core/base/common.h"

/* Whether the address is in a readable mapping that is not the driver's. Reads /proc. */
bool cg_is_ordinary_memory(uint64_t address);
