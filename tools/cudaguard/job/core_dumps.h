/* Reads the GPU core dumps that a job's processes left, for `run --core`. */
#pragma once

#include "findings/folder.h"
#include "job/run_context.h"

/* A zeroed set is empty. Kept until the command ends. */
typedef struct {
    cg_findings findings; /* of the faults that no process could report itself */
    size_t count;
    char first[PATH_MAX];
} cg_core_dumps;

/* Where a process did report its fault, completes that stored finding and saves its file. */
void cg_read_core_dumps(const cg_run_context *run, cg_stored *stored, cg_core_dumps *dumps);

/* Corrects the note of a process that aborted, if the driver may have done that. Returns
 * whether it may. */
bool cg_explain_abort(const cg_run_context *run, cg_finding *stop);

/* Says where the dumps are kept, and whether a fault among these findings has none. */
void cg_print_dump_summary(const cg_run_context *run, const cg_core_dumps *dumps,
                           const cg_findings *findings);
