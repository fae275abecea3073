#include "job/group_listener.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define NAME "signals-of"
#define REPLY_TIMEOUT_MS 2000

/* `pkill cudaguard` misses the job, so it must miss this process. `pkill -f train.py` hits the job
 * and `run`, so it must hit this process too. Its command line becomes "signals-of COMMAND". */
static void rename_process(char **command) {
    char *start = program_invocation_name;
    size_t room = (size_t)(command[0] - start);
    for (size_t i = 0; i + 1 < room; i++)
        start[i] = (char)(i < strlen(NAME) ? NAME[i] : ' ');
    prctl(PR_SET_NAME, NAME);
    prctl(PR_SET_DUMPABLE, 0); /* hides /proc/PID/exe from pidof */
}

/* A report with no signal answers a request to catch up. */
static _Noreturn void listen_for_signals(int socket) {
    sigset_t all;
    sigfillset(&all);
    int signals = signalfd(-1, &all, SFD_NONBLOCK);
    while (signals >= 0) {
        struct pollfd ready[] = {{socket, POLLIN, 0}, {signals, POLLIN, 0}};
        poll(ready, CG_COUNT(ready), -1);
        for (struct signalfd_siginfo one; read(signals, &one, sizeof one) > 0;)
            send(socket, &(cg_signal_report){(int)one.ssi_signo, (pid_t)one.ssi_pid},
                 sizeof(cg_signal_report), MSG_NOSIGNAL);
        char request;
        if (ready[0].revents && read(socket, &request, 1) <= 0)
            break;
        if (ready[0].revents)
            send(socket, &(cg_signal_report){0}, sizeof(cg_signal_report), MSG_NOSIGNAL);
    }
    _exit(0);
}

cg_group_listener cg_start_group_listener(char **command) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return (cg_group_listener){0, -1};
    pid_t pid = fork();
    if (pid == 0) {
        close(ends[0]);
        rename_process(command);
        listen_for_signals(ends[1]);
    }
    close(ends[1]);
    if (pid > 0)
        return (cg_group_listener){pid, ends[0]};
    close(ends[0]);
    return (cg_group_listener){0, -1};
}

void cg_read_signal_reports(cg_group_listener *listener, bool catch_up,
                            void (*take)(cg_signal_report report, void *context), void *context) {
    bool awaits_reply = catch_up && listener->socket >= 0 &&
                        send(listener->socket, "", 1, MSG_NOSIGNAL | MSG_DONTWAIT) == 1;
    while (listener->socket >= 0 && poll(&(struct pollfd){listener->socket, POLLIN, 0}, 1,
                                         awaits_reply ? REPLY_TIMEOUT_MS : 0) > 0) {
        cg_signal_report report;
        if (read(listener->socket, &report, sizeof report) != sizeof report) {
            close(listener->socket);
            *listener = (cg_group_listener){0, -1};
        } else if (report.signal) {
            take(report, context);
        } else {
            awaits_reply = false;
        }
    }
}

void cg_stop_group_listener(cg_group_listener *listener) {
    if (listener->socket < 0)
        return;
    /* One that has ended may have been reaped, and its pid given to another process. */
    if (waitpid(listener->pid, NULL, WNOHANG) == 0 && kill(listener->pid, SIGKILL) == 0)
        waitpid(listener->pid, NULL, 0);
    close(listener->socket);
    *listener = (cg_group_listener){0, -1};
}
