/* The id and the folder through which a job's processes report to its `run`. */
#pragma once

#include <limits.h>

#include "core/journal/layout.h"

typedef struct {
    char id[CG_RUN_ID_SIZE];
    const char *folder;              /* absolute; NULL if not even a temporary one can be made */
    char temporary_folder[PATH_MAX]; /* or "" */
    char
        dump_prefix[CG_RUN_ID_SIZE + 8]; /* of the names of its GPU core dumps; "" without --core */

    const char *outer_id; /* of the `run` that this one is nested in, or NULL */
    char outer_folder[PATH_MAX];
} cg_run_context;

/* Makes the folder, and sets the variables that the job inherits. */
void cg_open_run_context(cg_run_context *run);

/* Removes the folder if it is temporary, except for the GPU core dumps in it. */
void cg_close_run_context(const cg_run_context *run);
