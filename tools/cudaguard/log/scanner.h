/* Finds the rules' messages in a log of any size, in fixed memory. */
#pragma once

#include "core/base/arena.h"
#include "core/base/files.h"
#include "log/rules.h"

#define CG_MAX_HITS 256

/* The first match of a rule, and how often it was repeated. Matches that capture another error
 * code, assertion or library count as different. */
typedef struct {
    const cg_rule *rule;
    uint64_t key, count, line, offset;
    int rank; /* or -1 */
    const char *quote;
    const char *following; /* the normalized text from the match on */
    struct {
        const char *name, *text;
    } captures[8];
} cg_hit;

typedef struct {
    cg_arena arena;
    cg_hit hits[CG_MAX_HITS]; /* in the log's order */
    size_t count;
} cg_hits;

/* The text that a named group captured, or NULL. */
const char *cg_captured(const cg_hit *hit, const char *name);

typedef struct cg_scanner cg_scanner;

/* `hits` must be zeroed. Returns NULL if memory has run out. */
cg_scanner *cg_start_scan(cg_hits *hits);

/* Ends the current file and starts another, whose lines count from 1. A name that is not NULL is
 * put before each line quoted from it. */
void cg_start_file(cg_scanner *scanner, const char *name);

void cg_scan(cg_scanner *scanner, cg_bytes bytes);
void cg_finish_scan(cg_scanner *scanner);

/* Starts, scans and finishes, for a log that is in memory. */
bool cg_scan_text(const char *text, size_t length, cg_hits *hits);
