/* Scans a log of any size in fixed memory, one window at a time. */
#pragma once

#include "core/base/files.h"
#include "log/hits.h"

typedef struct cg_scanner cg_scanner;

/* `hits` must be zeroed. Returns NULL if memory has run out. */
cg_scanner *cg_start_scan(cg_hits *hits);

/* Ends the current file and starts another, whose lines count from 1. A name that is not NULL is
 * put before each line quoted from it. */
void cg_start_file(cg_scanner *scanner, const char *name);

void cg_scan(cg_scanner *scanner, cg_bytes bytes);

/* Marks the log as not empty, for a file that is valid although none of it is scanned. */
void cg_count_as_text(cg_scanner *scanner);

void cg_finish_scan(cg_scanner *scanner);

/* Starts, scans and finishes, for a log that is in memory. */
bool cg_scan_text(const char *text, size_t length, cg_hits *hits);
