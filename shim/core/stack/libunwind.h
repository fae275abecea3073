/* Takes a device fault's stack with libunwind, where it is installed. Unlike glibc's unwinder, it
 * can pass a function that has a frame pointer but no unwind table.
 *
 * It is never linked, because its exports would replace the program's exception unwinder. It is
 * used for one stack only, because it keeps a pipe open and would write to whatever file later has
 * that descriptor. So a healthy job never loads it. */
#pragma once

#include "core/stack/unwind.h"

/* As cg_unwind, which it falls back on, but it gives only the addresses. Takes milliseconds. */
size_t cg_unwind_fault(cg_return returns[CG_MAX_RETURNS]);
