/* Writes findings as JSON for the shim, which links only libc. The command uses Jansson. */
#pragma once

#include "core/report/fields.h"

/* Writes a whole document, errors before notes. `extra` is further members as JSON text, such as
 * `"files": []`, or NULL. */
void cg_write_json(cg_buffer *out, cg_finding *const *findings, size_t count, const char *extra);
