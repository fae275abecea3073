/* Finds error lines that no rule explains, so that a failed job is not called clean. */
#pragma once

#include "log/scan.h"
#include "log/severity.h"

/* Zeroed, it is ready. */
typedef struct {
    uint64_t next; /* the offset in the log at which the search goes on */
    /* Which kinds of line have been recorded. The file's end decides about a pending one. */
    bool has_unhandled, has_pending, has_handled;
    /* Up to this offset in the log, the job recovered from errors of at most this severity. */
    uint64_t recovered_until;
    cg_line_severity recovered_from;
} cg_unrecognised_search;

/* Searches the part of the window that the rules have been tried on. It records the first such line
 * about the GPU of each kind, and the first exception that is not about the GPU. */
void cg_find_unrecognised(cg_unrecognised_search *search, cg_scan_state *scan);
