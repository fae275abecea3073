/* Passes a log to the scanner, with each line that is a JSON object replaced by its messages, as
 * the plain log would have them. Docker, journald and most logging libraries write such lines. */
#pragma once

#include "core/base/buffer.h"
#include "log/scanner.h"

#define CG_MAX_RECORD_MIB 1 /* a longer line is read as plain text */

/* Set only `scanner`. */
typedef struct {
    cg_scanner *scanner;
    bool is_inside_line;
    cg_buffer record; /* the start of a line that may be JSON */
    cg_buffer text;
} cg_json_lines;

void cg_scan_lines(cg_json_lines *lines, cg_bytes block);

/* Returns false if memory ran out, so that some of the text was not scanned. */
bool cg_finish_lines(cg_json_lines *lines);
