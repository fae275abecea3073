/* Passes a job's output through unchanged, and keeps its end for the diagnosis. The copying is done
 * by a process of its own, so the output still flows if `run` is killed, or has returned while a
 * daemon of the job's lives on. */
#pragma once

#include "core/base/common.h"

#define CG_TAIL_SIZE (4 << 20)

typedef struct {
    int job_ends[2]; /* for the job's stdout and stderr; -1 to leave that one alone */
    int control;
    struct cg_tail *tail;
} cg_relay;

/* All signals must be blocked. Where a relay cannot be set up, the job writes directly, and no
 * output is seen. */
cg_relay cg_start_relay(void);

/* Call in the job, between fork and exec. */
void cg_connect_to_relay(const cg_relay *relay);

/* Waits, for a second at most, until all that the job has written so far is passed on. */
void cg_flush_relay(const cg_relay *relay);

typedef struct {
    char *tail;        /* the last CG_TAIL_SIZE bytes, malloc'd, with NULs as spaces; or NULL */
    bool line_is_open; /* on standard error */
    uint64_t lost_bytes;
    int loss_errno;
} cg_job_output;

/* Waits until all that the job has written so far is passed on. */
cg_job_output cg_finish_relay(cg_relay *relay);
