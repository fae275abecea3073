/* Runs a command as a shell would, and forwards signals to it. */
#pragma once

#include "base/common.h"

enum { CG_EXIT_TIMED_OUT = 124, CG_EXIT_RUN_FAILED = 125 };

typedef struct {
    int status; /* the exit status, unless a signal ended it */
    int signal;
    bool timed_out;
    char **command;
    char *output; /* the end of its output, malloc'd, or NULL */
} cg_job_result;

/* `timeout` is in nanoseconds; 0 means none. */
cg_job_result cg_run_job(char **command, uint64_t timeout);

/* Ends this process by the signal that ended the job. Returns only if that fails. */
void cg_die_by_signal(int fatal);
