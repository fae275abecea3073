#include "job/job.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/base/files.h"
#include "core/probe/process.h"
#include "job/process_tree.h"
#include "job/signals.h"

#define GRACE (5 * CG_SECOND) /* between SIGTERM and SIGKILL, after a time-out */

typedef struct {
    pid_t pid;
    int status;
    bool has_ended, is_suspended;
    bool stop_is_new; /* `run` has not yet stopped with it */
    cg_relay relay;
    cg_signals signals;
    sigset_t inherited_mask;
    sighandler_t inherited_child_action;
} job_state;

static _Noreturn void become_job(char **command) {
    execvp(command[0], command);
    int error = errno;
    if (error == ENOENT && !strchr(command[0], '/'))
        cg_print_error("%s: command not found", command[0]);
    else
        cg_print_error("%s: %s", command[0], strerror(error));
    _exit(error == ENOENT ? CG_EXIT_NOT_FOUND : CG_EXIT_NOT_EXECUTABLE);
}

static void raise_unblocked(int signal) {
    sigset_t only;
    sigset_t before;
    sigemptyset(&only);
    sigaddset(&only, signal);
    raise(signal);
    sigprocmask(SIG_UNBLOCK, &only, &before);
    sigprocmask(SIG_SETMASK, &before, NULL);
}

/* Every child is reaped: as a container's first process, `run` is given the job's orphans. */
static void reap_children(job_state *job) {
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED | WCONTINUED)) > 0;) {
        if (pid != job->pid || job->has_ended)
            continue;
        job->is_suspended = job->stop_is_new = WIFSTOPPED(status);
        job->has_ended = WIFEXITED(status) || WIFSIGNALED(status);
        job->status = status;
    }
}

/* `run` stops once the job has, since the job may tidy up first, or ignore Ctrl-Z. A job may also
 * stop by itself, and the shell that waits for `run` must then get its terminal back. */
static void suspend_with(job_state *job) {
    int terminal = open("/dev/tty", O_RDONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    pid_t foreground = tcgetpgrp(terminal);
    bool holds_shell = getpgrp() == getpid() && (foreground == getpid() || foreground == job->pid);
    int signal = job->signals.stop_signal;
    if (signal || (job->stop_is_new && holds_shell)) {
        cg_flush_relay(&job->relay);
        cg_await_signals(&job->signals, cg_now());
        reap_children(job);
        job->signals.stop_signal = 0;
        if (job->is_suspended)
            raise_unblocked(signal ? signal : SIGTSTP);
        /* After `fg`, the shell has given the terminal to `run`, and not to the job's own group. */
        if (foreground == job->pid && tcgetpgrp(terminal) == getpgrp())
            tcsetpgrp(terminal, foreground);
    }
    job->stop_is_new = false;
    if (terminal >= 0)
        close(terminal);
}

/* A `deadline` of 0 means none. */
static void await_job(job_state *job, uint64_t deadline) {
    for (reap_children(job); !job->has_ended && (!deadline || cg_now() < deadline);
         reap_children(job)) {
        if (job->is_suspended && (job->stop_is_new || job->signals.stop_signal)) {
            suspend_with(job);
            continue;
        }
        if (!cg_forward_signals(&job->signals, job->pid))
            cg_await_signals(&job->signals, deadline);
    }
}

/* The job shares its process group with `run`, and a launcher's ranks may have their own. */
static void stop_job(job_state *job) {
    static const int steps[] = {SIGTERM, SIGKILL};
    job->signals.told_to_stop_at = time(NULL);
    cg_process_tree tree = {0};
    cg_add_to_process_tree(&tree, job->pid);
    for (size_t i = 0; i < CG_COUNT(steps); i++) {
        cg_add_descendants(&tree);
        if (cg_signal_process_tree(&tree, steps[i]) == 0 && !job->has_ended)
            kill(job->pid, steps[i]);
        cg_signal_process_tree(&tree, SIGCONT);
        uint64_t deadline = cg_now() + GRACE;
        await_job(job, deadline);
        while (cg_signal_process_tree(&tree, 0) && cg_now() < deadline)
            cg_sleep(10 * CG_MILLISECOND);
    }
    free(tree.members);
}

/* The child waits until the pipe is closed. By then `run` has dropped the listener's reports of
 * signals that came before the fork, which the child did not get. */
static bool start_job(job_state *job, char **command) {
    int release[2];
    if (!cg_start_signals(&job->signals, command) || pipe2(release, O_CLOEXEC) != 0)
        return false;
    pid_t parent = getpid();
    job->pid = fork();
    if (job->pid == 0) {
        /* SIGKILL cannot be forwarded, and whoever sends it means to free the GPU. */
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        close(release[1]);
        if (read(release[0], &(char){0}, 1) != 0 || getppid() != parent)
            _exit(CG_EXIT_RUN_FAILED);
        cg_connect_to_relay(&job->relay);
        signal(SIGCHLD, job->inherited_child_action);
        sigprocmask(SIG_SETMASK, &job->inherited_mask, NULL);
        become_job(command);
    }
    int error = errno;
    cg_forget_group_signals(&job->signals);
    close(release[0]);
    close(release[1]);
    errno = error;
    return job->pid > 0;
}

cg_job_result cg_run_job(char **command, uint64_t timeout) {
    job_state job = {0};
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &job.inherited_mask);
    /* While SIGCHLD is ignored, the job's status would be thrown away. */
    job.inherited_child_action = signal(SIGCHLD, SIG_DFL);

    cg_job_result result = {.status = CG_EXIT_RUN_FAILED, .command = command};
    job.relay = cg_start_relay();
    if (!start_job(&job, command)) {
        cg_print_error("cannot start %s: %m", command[0]);
    } else {
        await_job(&job, timeout ? cg_now() + timeout : 0);
        result.timed_out = !job.has_ended;
        if (result.timed_out)
            stop_job(&job);
        cg_await_signals(&job.signals, cg_now()); /* the job may have answered one first */
        result.pid = job.pid;
        result.received = job.signals.received;
        result.told_to_stop_at = job.signals.told_to_stop_at;
        result.signal = job.has_ended && WIFSIGNALED(job.status) ? WTERMSIG(job.status) : 0;
        result.status = job.has_ended && WIFEXITED(job.status) ? WEXITSTATUS(job.status) : 0;
    }
    cg_end_signals(&job.signals);
    result.output = cg_finish_relay(&job.relay);
    return result;
}

bool cg_is_command(const cg_job_result *job, const char *host, int pid) {
    return pid == job->pid && cg_equal(host, cg_probe_process().host);
}

void cg_die_by_signal(int fatal) {
    prctl(PR_SET_DUMPABLE, 0); /* a core dump of this process would replace the job's */
    signal(fatal, SIG_DFL);
    raise_unblocked(fatal);
}
