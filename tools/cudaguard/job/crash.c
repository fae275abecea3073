#include "job/crash.h"

#include <stdio.h>

#include "core/journal/layout.h"

static const struct {
    int number;
    const char *name;
} crashes[] = {{SIGSEGV, "SIGSEGV"}, {SIGBUS, "SIGBUS"},   {SIGILL, "SIGILL"},
               {SIGFPE, "SIGFPE"},   {SIGABRT, "SIGABRT"}, {SIGTRAP, "SIGTRAP"}};

/* A signal that `run` got too came from outside, as a watchdog's SIGABRT does. */
static const char *crash_name(const cg_job_result *job, int signal) {
    for (size_t i = 0; i < CG_COUNT(crashes); i++)
        if (crashes[i].number == signal && !sigismember(&job->received, signal))
            return crashes[i].name;
    return NULL;
}

const char *cg_job_crash(const cg_job_result *job) {
    return crash_name(job, job->signal);
}

/* torchrun and bash print the pid with the signal. */
static int signal_in_output(const char *output, int pid) {
    for (size_t i = 0; i < CG_COUNT(crashes); i++) {
        char torchrun[64];
        char bash[64];
        snprintf(torchrun, sizeof torchrun, "(%s) received by PID %d\n", crashes[i].name, pid);
        snprintf(bash, sizeof bash, " %d %s", pid, strsignal(crashes[i].number));
        if (cg_contains(output, torchrun) || cg_contains(output, bash))
            return crashes[i].number;
    }
    return 0;
}

const char *cg_process_crash(const cg_job_result *job, int pid, bool is_only_one) {
    if (pid == job->pid)
        return cg_job_crash(job);
    int signal = signal_in_output(job->output.tail, pid);
    /* Shells and mpirun pass a child's signal on in their status. */
    return crash_name(job, signal || !is_only_one ? signal : cg_signal_in_status(job->status));
}
