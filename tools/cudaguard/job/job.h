/* Runs a command as a shell would, and forwards signals to it. */
#pragma once

#include <signal.h>

#include "job/relay.h"

enum {
    CG_EXIT_TIMED_OUT = 124,
    CG_EXIT_RUN_FAILED = 125,
    CG_EXIT_NOT_EXECUTABLE = 126,
    CG_EXIT_NOT_FOUND = 127,
};

typedef struct {
    int pid;
    int status; /* the exit status, unless a signal ended it */
    int signal;
    sigset_t received; /* by `run`, while the job ran */
    bool timed_out;
    int64_t told_to_stop_at; /* by the time-out or a signal; seconds since 1970, or 0 */
    char **command;
    cg_job_output output;
} cg_job_result;

static inline bool cg_job_failed(const cg_job_result *job) {
    return job->status || job->signal || job->timed_out;
}

/* Whether this process is the one that `run` started. */
bool cg_is_command(const cg_job_result *job, const char *host, int pid);

/* `timeout` is in nanoseconds; 0 means none. */
cg_job_result cg_run_job(char **command, uint64_t timeout);

/* Ends this process by the signal that ended the job. Returns only if that fails. */
void cg_die_by_signal(int fatal);
