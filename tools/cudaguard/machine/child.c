#include "machine/child.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/base/clock.h"

#define MAX_OUTPUT (1 << 20)
#define POLL_MILLISECONDS 20

void cg_execute(const void *command) {
    char *const *words = command;
    execvp(words[0], words);
    perror(words[0]);
    _exit(127);
}

static void prepare_child(int answer, int messages) {
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    answer = fcntl(answer, F_DUPFD_CLOEXEC, CG_ANSWER_DESCRIPTOR + 1);
    dup2(messages, STDOUT_FILENO);
    dup2(messages, STDERR_FILENO);
    int nothing = open("/dev/null", O_RDONLY);
    if (nothing >= 0)
        dup2(nothing, STDIN_FILENO);
    dup2(answer, CG_ANSWER_DESCRIPTOR);
}

/* Returns whether there was anything. */
static bool collect(struct pollfd *from, cg_buffer *into) {
    char block[65536];
    ssize_t length = from->revents ? read(from->fd, block, sizeof block) : -1;
    if (length > 0 && into->length < MAX_OUTPUT)
        cg_buffer_append(into, block, (size_t)length);
    if (length == 0)
        from->fd = -1;
    return length > 0;
}

static void await_child(pid_t pid, struct pollfd outputs[2], uint64_t limit, cg_child *child) {
    int status = 0;
    bool ended = false;
    /* Its own children may hold the pipes open, so they may not close when it exits. */
    for (uint64_t start = cg_now(); !child->timed_out;
         child->timed_out = cg_now() - start > limit) {
        poll(outputs, 2, ended ? 0 : POLL_MILLISECONDS);
        bool more = collect(&outputs[0], &child->answer);
        more |= collect(&outputs[1], &child->messages);
        if (ended && !more)
            break;
        ended = ended || waitpid(pid, &status, WNOHANG) != 0;
    }
    /* No waiting after this: a process that is stuck in the driver cannot die. */
    kill(-pid, SIGKILL);
    child->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    child->status = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
}

cg_child cg_run_probe(void (*probe)(const void *argument), const void *argument, uint64_t limit) {
    cg_child child = {.status = 127};
    int pipes[2][2] = {{-1, -1}, {-1, -1}};
    signal(SIGCHLD, SIG_DFL);
    pid_t pid = pipe2(pipes[0], O_CLOEXEC) == 0 && pipe2(pipes[1], O_CLOEXEC) == 0 ? fork() : -1;
    if (pid == 0) {
        prepare_child(pipes[0][1], pipes[1][1]);
        probe(argument);
        _exit(0);
    }
    for (int i = 0; i < 2 && pipes[i][1] >= 0; i++)
        close(pipes[i][1]);
    if (pid > 0)
        await_child(pid, (struct pollfd[]){{pipes[0][0], POLLIN, 0}, {pipes[1][0], POLLIN, 0}},
                    limit, &child);
    for (int i = 0; i < 2 && pipes[i][0] >= 0; i++)
        close(pipes[i][0]);
    return child;
}

void cg_free_child(cg_child *child) {
    cg_buffer_free(&child->answer);
    cg_buffer_free(&child->messages);
}
