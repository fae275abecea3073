/* The state of a scan, which the search for rules and the search for other errors share. */
#pragma once

#include "log/hits.h"
#include "log/window.h"

typedef struct {
    cg_hits *hits;
    char file_name[256]; /* to put before quotes, or "" */
    size_t file;         /* counts from 1 */
    cg_traits traits;    /* of this file */
    cg_window window;
    size_t from, to;        /* the raw bytes of the window that are being searched */
    uint64_t lines, offset; /* before the window */
    /* Not 0 at each raw position where a rule matched, so its line needs no other explanation. */
    char is_matched[CG_WINDOW_SIZE];
} cg_scan_state;

uint64_t cg_count_lines(const char *text, size_t size);

/* Quotes the line that holds this normalized range. `rank` is set from its prefix, or to -1. */
cg_quoted_line cg_quote(cg_scan_state *scan, size_t start, size_t end, int *rank);

/* Adds a hit for this normalized range. Returns NULL if there is no room. */
cg_hit *cg_add_hit(cg_scan_state *scan, const cg_rule *rule, size_t start, size_t end);
