/* Puts traces in this process's journal. Python stacks share their common callers. */
#pragma once

#include "core/journal/writer.h"

/* What does not fit is left out. */
cg_backtrace_item cg_write_backtrace(const cg_backtrace *backtrace);
