/* Where each of a kernel's parameters lies, and how large it is. A layout is an item of the
 * journal: an array with an entry for each parameter. */
#pragma once

#include "core/journal/layout.h"
#include "core/probe/gpu.h"

#define CG_UNKNOWN_OFFSET UINT16_MAX

typedef struct {
    uint16_t offset; /* in a packed buffer of arguments */
    uint16_t size;   /* that can safely be read; 0 if nothing can */
} cg_parameter_place;

/* What the demangled name shows, or 0. It needs tens of kilobytes of stack. */
cg_item cg_layout_from_name(const char *demangled);

/* What the driver says, or else `named`, which may be 0. A question that fails goes into the
 * driver's log, so the driver is asked only as far as the parameters are known to go, if it can be
 * told. */
cg_item cg_layout_from_driver(const cg_driver *driver, const void *handle, cg_handle_kind kind,
                              cg_item named);

/* Returns how many parameters there are. */
size_t cg_read_layout(cg_item layout, const cg_parameter_place **places);
