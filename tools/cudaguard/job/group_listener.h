/* A process beside the job that reports the signals it gets. A signal does not say whether it was
 * sent to `run` alone, or to its whole process group or cgroup. If this process got it too, so did
 * the job. */
#pragma once

#include <sys/types.h>

#include "core/base/common.h"

typedef struct {
    pid_t pid;  /* 0 if there is no listener */
    int socket; /* readable when there is a report; -1 if there is no listener */
} cg_group_listener;

typedef struct {
    int signal;
    pid_t sender;
} cg_signal_report;

/* All signals must be blocked. `command` must point into this process's own arguments. */
cg_group_listener cg_start_group_listener(char **command);

/* Calls `take` for each report that has come. With `catch_up`, first waits until the listener has
 * reported all that it has got so far. */
void cg_read_signal_reports(cg_group_listener *listener, bool catch_up,
                            void (*take)(cg_signal_report report, void *context), void *context);

void cg_stop_group_listener(cg_group_listener *listener);
