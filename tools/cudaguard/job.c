#include "job.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "family.h"

#define GRACE (5 * CG_SECOND) /* between SIGTERM and SIGKILL, after a time-out */

static const int forwarded[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2,
                                SIGALRM, SIGXCPU, SIGURG,  SIGTSTP, SIGCONT, SIGWINCH};

typedef struct {
    pid_t pid;
    int status;
    bool has_ended, is_suspended;
    bool run_was_asked_to_suspend;
    int64_t told_to_stop_at;
} job_state;

static _Noreturn void become_job(char **command) {
    execvp(command[0], command);
    int error = errno;
    if (error == ENOENT && !strchr(command[0], '/'))
        cg_complain("%s: command not found", command[0]);
    else
        cg_complain("%s: %s", command[0], strerror(error));
    _exit(error == ENOENT ? CG_EXIT_NOT_FOUND : CG_EXIT_NOT_EXECUTABLE);
}

static void raise_unblocked(int signal) {
    sigset_t only;
    sigset_t before;
    sigemptyset(&only);
    sigaddset(&only, signal);
    sigprocmask(SIG_UNBLOCK, &only, &before);
    raise(signal);
    sigprocmask(SIG_SETMASK, &before, NULL);
}

static void check_on(job_state *job) {
    int status;
    while (!job->has_ended && waitpid(job->pid, &status, WNOHANG | WUNTRACED | WCONTINUED) > 0) {
        job->is_suspended = WIFSTOPPED(status);
        job->has_ended = WIFEXITED(status) || WIFSIGNALED(status);
        job->status = status;
    }
}

static void forward(job_state *job, const siginfo_t *origin) {
    int signal = origin->si_signo;
    if (signal == SIGTSTP || signal == SIGCONT)
        job->run_was_asked_to_suspend = signal == SIGTSTP;
    if (signal == SIGTERM || signal == SIGINT)
        job->told_to_stop_at = job->told_to_stop_at ? job->told_to_stop_at : time(NULL);
    /* What the terminal sends, such as Ctrl-C, has reached the job already. */
    bool has_it = origin->si_code == SI_KERNEL && signal != SIGHUP && signal != SIGALRM;
    check_on(job);
    if (!job->has_ended && signal != SIGCHLD && (signal == SIGCONT ? job->is_suspended : !has_it))
        kill(job->pid, signal);
}

/* A `deadline` of 0 means none. */
static void await_job(job_state *job, const sigset_t *signals, uint64_t deadline) {
    for (uint64_t now = cg_now(); !job->has_ended && (!deadline || now < deadline);
         now = cg_now()) {
        struct timespec left = {(time_t)((deadline - now) / CG_SECOND),
                                (long)((deadline - now) % CG_SECOND)};
        siginfo_t origin;
        if (sigtimedwait(signals, &origin, deadline ? &left : NULL) > 0)
            forward(job, &origin);
        /* Only once the job has, since it may tidy up first, or ignore Ctrl-Z. */
        if (job->is_suspended && job->run_was_asked_to_suspend) {
            job->run_was_asked_to_suspend = false;
            raise_unblocked(SIGTSTP);
        }
    }
    check_on(job);
}

/* The job shares its process group with `run`, and a launcher's ranks may have their own. */
static void stop_job(job_state *job, const sigset_t *signals) {
    static const int steps[] = {SIGTERM, SIGKILL};
    job->told_to_stop_at = time(NULL);
    cg_family family = {0};
    cg_add_relative(&family, job->pid);
    for (size_t i = 0; i < CG_COUNT(steps); i++) {
        cg_add_descendants(&family);
        if (cg_signal_family(&family, steps[i]) == 0 && !job->has_ended)
            kill(job->pid, steps[i]);
        cg_signal_family(&family, SIGCONT);
        uint64_t deadline = cg_now() + GRACE;
        await_job(job, signals, deadline);
        while (cg_signal_family(&family, 0) && cg_now() < deadline)
            cg_sleep(10 * CG_MILLISECOND);
    }
    free(family.members);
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
    pid_t parent = getpid();
    job_state job = {.pid = fork()};
    if (job.pid == 0) {
        /* SIGKILL cannot be forwarded, and whoever sends it means to free the GPU. */
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (getppid() != parent)
            _exit(CG_EXIT_RUN_FAILED);
        cg_connect_to_relay(&relay);
        signal(SIGCHLD, inherited_action);
        sigprocmask(SIG_SETMASK, &inherited_mask, NULL);
        become_job(command);
    }
    if (job.pid < 0) {
        cg_complain("cannot start %s: %m", command[0]);
    } else {
        await_job(&job, &signals, timeout ? cg_now() + timeout : 0);
        result.timed_out = !job.has_ended;
        if (result.timed_out)
            stop_job(&job, &signals);
        result.told_to_stop_at = job.told_to_stop_at;
        result.signal = job.has_ended && WIFSIGNALED(job.status) ? WTERMSIG(job.status) : 0;
        result.status = job.has_ended && WIFEXITED(job.status) ? WEXITSTATUS(job.status) : 0;
    }
    result.output = cg_finish_relay(&relay);
    return result;
}

void cg_die_by_signal(int fatal) {
    prctl(PR_SET_DUMPABLE, 0); /* a core dump of this process would replace the job's */
    signal(fatal, SIG_DFL);
    raise_unblocked(fatal);
}
