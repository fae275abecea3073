/* Forwards the signals that `run` gets to the job, unless the job has got them itself. */
#pragma once

#include <signal.h>

#include "job/group_listener.h"

typedef struct {
    int descriptor; /* of this process's own signals */
    cg_group_listener listener;
    struct cg_queued_signal *queue; /* oldest first */
    size_t count, capacity;

    sigset_t received;
    int stop_signal; /* the SIGTSTP, SIGTTIN or SIGTTOU that no SIGCONT has followed, or 0 */
    int64_t told_to_stop_at; /* by SIGTERM or SIGINT; seconds since 1970, or 0 */
} cg_signals;

/* All signals must be blocked. Returns false, with errno set, if they cannot be read. */
bool cg_start_signals(cg_signals *signals, char **command);

/* Call once the job is forked: what the group was sent before that has not reached the job. */
void cg_forget_group_signals(cg_signals *signals);

/* Waits for a signal, SIGCHLD included, or until `deadline` (0 for none). May return early. */
void cg_await_signals(cg_signals *signals, uint64_t deadline);

/* Forwards the signals that have waited long enough for the listener's report. Returns false if
 * none had. Otherwise it has read new signals too, so a SIGCHLD may have been taken. */
bool cg_forward_signals(cg_signals *signals, pid_t job);

void cg_end_signals(cg_signals *signals);
