#include "job.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "relay.h"

#define GRACE (5 * CG_SECOND) /* between SIGTERM and SIGKILL, after a time-out */

enum { EXIT_NOT_EXECUTABLE = 126, EXIT_NOT_FOUND = 127 };

static const int forwarded[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};

static _Noreturn void become_job(char **command) {
    execvp(command[0], command);
    int error = errno;
    if (error == ENOENT && !strchr(command[0], '/'))
        cg_complain("%s: command not found", command[0]);
    else
        cg_complain("%s: %s", command[0], strerror(error));
    _exit(error == ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_EXECUTABLE);
}

static void await_job(pid_t job, const sigset_t *signals, uint64_t timeout, cg_job_result *result) {
    uint64_t deadline = timeout ? cg_now() + timeout : 0;
    int status = 0;
    while (waitpid(job, &status, WNOHANG) == 0) {
        uint64_t now = cg_now();
        if (deadline && now >= deadline) {
            kill(job, result->timed_out ? SIGKILL : SIGTERM);
            result->timed_out = true;
            deadline = now + GRACE;
        }
        struct timespec left = {(time_t)((deadline - now) / CG_SECOND),
                                (long)((deadline - now) % CG_SECOND)};
        siginfo_t origin;
        int signal = sigtimedwait(signals, &origin, deadline ? &left : NULL);
        /* What the terminal sends, such as Ctrl-C, has reached the job already. */
        if (signal > 0 && signal != SIGCHLD && (origin.si_code != SI_KERNEL || signal == SIGHUP))
            kill(job, signal);
    }
    result->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    result->status = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
}

cg_job_result cg_run_job(char **command, uint64_t timeout) {
    sigset_t signals;
    sigset_t inherited_mask;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    for (size_t i = 0; i < CG_COUNT(forwarded); i++)
        sigaddset(&signals, forwarded[i]);
    sigprocmask(SIG_BLOCK, &signals, &inherited_mask);
    /* While SIGCHLD is ignored, the job's status would be thrown away. */
    sighandler_t inherited_action = signal(SIGCHLD, SIG_DFL);

    cg_job_result result = {.status = CG_EXIT_RUN_FAILED, .command = command};
    cg_relay relay = cg_start_relay();
    pid_t job = fork();
    if (job == 0) {
        cg_connect_to_relay(&relay);
        signal(SIGCHLD, inherited_action);
        sigprocmask(SIG_SETMASK, &inherited_mask, NULL);
        become_job(command);
    }
    if (job < 0)
        cg_complain("cannot start %s: %m", command[0]);
    else
        await_job(job, &signals, timeout, &result);
    result.output = cg_finish_relay(&relay);
    return result;
}

void cg_die_by_signal(int fatal) {
    prctl(PR_SET_DUMPABLE, 0); /* a core dump of this process would replace the job's */
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, fatal);
    signal(fatal, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(fatal);
}
