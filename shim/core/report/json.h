/* Findings as JSON. */
#pragma once

#include "core/base/buffer.h"
#include "core/report/finding.h"

#define CG_FORMAT_VERSION 1

/* Writes a whole document, errors before notes. `extra` is further members as JSON text, such as
 * `"files": []`, or NULL. */
void cg_write_json(cg_buffer *out, cg_finding *const *findings, size_t count, const char *extra);

/* Adds a frame to the open object, or without a key to the open array, unless it is unknown. */
void cg_write_json_frame(cg_buffer *out, const char *key, const cg_frame *frame);
