/* Finds the launch behind a dump's fault, among the pending launches of the process's journal. */
#pragma once

#include "core/journal/reader.h"

#define CG_MAX_DUMP_SUSPECTS 32

typedef struct {
    const cg_site_item *best; /* in the journal, or NULL if no launch fits */
    cg_suspect *suspects;     /* one for each line, the best first */
    size_t count;
    bool is_tied;        /* another line fits as well as the best */
    bool has_unrecorded; /* launches, any of which may be the one */
} cg_launch_match;

static inline bool cg_is_exact_match(const cg_launch_match *match) {
    return match->count == 1 && !match->has_unrecorded;
}

/* `kernel` is demangled. If it is NULL, every pending launch fits. */
cg_launch_match cg_match_launches(cg_arena *arena, cg_journal_reader journal, const char *kernel);

/* Gives the finding the launch's line and stacks, its certainty, and its suspects. In a tie it gets
 * no line. */
void cg_locate_launch(cg_journal_reader journal, const cg_launch_match *match, cg_finding *finding);
