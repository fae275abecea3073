/* Writes backtraces to this process's journal. Python stacks share their common outer frames. */
#pragma once

#include "core/journal/writer.h"

/* If the journal is full, the parts that do not fit are left out. */
cg_backtrace_item cg_write_backtrace(const cg_backtrace *backtrace);
