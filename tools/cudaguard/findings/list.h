/* The findings of one command. A zeroed list is empty. */
#pragma once

#include "core/report/finding.h"

typedef struct {
    cg_finding **items;
    size_t count;
    size_t unreadable_files; /* which may hold more */
} cg_findings;

/* Appends an empty finding. Returns NULL if memory has run out. */
cg_finding *cg_add_finding(cg_findings *findings);

/* For a list that borrows its findings: free its `items` alone. Returns false if memory has run
 * out.
 */
bool cg_append_findings(cg_findings *findings, cg_finding *const *more, size_t count);

size_t cg_count_errors(const cg_findings *findings);

/* Each error as a report, after a blank line. With `and_notes`, then each note in brief. */
void cg_write_findings(cg_buffer *out, const cg_findings *findings, bool and_notes);

void cg_free_findings(cg_findings *findings);
