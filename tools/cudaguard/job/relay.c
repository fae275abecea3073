#include "job/relay.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#include "core/base/terminal.h"

#define BLOCK_SIZE 65536
/* More than a pipe or a terminal holds, so a daemon that never stops writing cannot stall `run`. */
#define MAX_PENDING_BYTES (1 << 20)
#define FLUSH_TIMEOUT_MS 1000
/* SIGWINCH misses the relay while a shell's job, or the shell around `run`, has the terminal. */
#define RESIZE_CHECK_MS 250

struct cg_tail {
    cg_job_output facts;
    uint64_t length;
    char ring[CG_TAIL_SIZE];
};

typedef struct {
    int from, to;
    bool is_terminal, carries_stderr;
} channel;

/* Returns whether it has changed. */
static bool copy_window_size(channel terminal) {
    struct winsize size;
    struct winsize old;
    return terminal.is_terminal && terminal.from >= 0 &&
           ioctl(terminal.to, TIOCGWINSZ, &size) == 0 &&
           ioctl(terminal.from, TIOCGWINSZ, &old) == 0 && memcmp(&size, &old, sizeof size) != 0 &&
           ioctl(terminal.from, TIOCSWINSZ, &size) == 0;
}

/* A terminal's output goes through a pty, so that the job still sees a terminal. It is not the
 * job's controlling terminal, and it leaves all processing to the real one. The shim sends the
 * job's changes of mode, and its job control, to the real one too. */
static bool open_pty(int terminal, int ends[2]) {
    struct termios modes;
    ends[0] = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (ends[0] < 0)
        return false;
    const char *name = grantpt(ends[0]) == 0 && unlockpt(ends[0]) == 0 ? ptsname(ends[0]) : NULL;
    ends[1] = name ? open(name, O_RDWR | O_NOCTTY | O_CLOEXEC) : -1;
    if (ends[1] < 0) {
        close(ends[0]);
        return false;
    }
    if (tcgetattr(terminal, &modes) == 0) {
        modes.c_oflag &= ~(tcflag_t)OPOST;
        tcsetattr(ends[1], TCSANOW, &modes);
    }
    copy_window_size((channel){ends[0], terminal, true});
    return true;
}

static void remember(struct cg_tail *tail, const char *data, size_t length) {
    size_t at = tail->length % CG_TAIL_SIZE;
    size_t first = length < CG_TAIL_SIZE - at ? length : CG_TAIL_SIZE - at;
    memcpy(tail->ring + at, data, first);
    memcpy(tail->ring, data + first, length - first);
    tail->length += length;
}

/* Returns false if nobody reads any more. What a full disk refuses is lost, as it would be. */
static bool pass_on(int to, const char *data, size_t length, cg_job_output *facts) {
    while (length > 0) {
        ssize_t written = write(to, data, length);
        if (written >= 0) {
            data += written;
            length -= (size_t)written;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){to, POLLOUT, 0}, 1, -1);
        } else if (errno == EPIPE) {
            return false;
        } else if (errno != EINTR) {
            facts->lost_bytes += length;
            facts->loss_errno = errno;
            break;
        }
    }
    return true;
}

/* Returns the number of bytes copied. Closing the channel gives the job its own SIGPIPE. */
static size_t copy_block(channel *one, struct cg_tail *tail) {
    char block[BLOCK_SIZE];
    ssize_t length = one->from < 0 ? 0 : read(one->from, block, sizeof block);
    if (length < 0 && (errno == EAGAIN || errno == EINTR))
        return 0;
    if (length > 0)
        remember(tail, block, (size_t)length);
    if (length > 0 && one->carries_stderr)
        tail->facts.line_is_open = block[length - 1] != '\n';
    if (length > 0 && pass_on(one->to, block, (size_t)length, &tail->facts))
        return (size_t)length;
    if (one->from >= 0) {
        close(one->from);
        close(one->to);
    }
    one->from = -1;
    return 0;
}

static void outlive_signals(void) {
    for (int number = 1; number <= SIGRTMAX; number++)
        if (number != SIGWINCH)
            signal(number, SIG_IGN);
}

static int watch_for_resizes(void) {
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, SIGWINCH);
    sigprocmask(SIG_SETMASK, &only, NULL);
    return signalfd(-1, &only, SFD_NONBLOCK);
}

/* The job may have asked for the size before its pty had it, so it is told once more. */
static void pass_on_resize(const channel channels[2], int resizes) {
    for (struct signalfd_siginfo signal; read(resizes, &signal, sizeof signal) > 0;) {
    }
    for (size_t i = 0; i < 2; i++) {
        if (!copy_window_size(channels[i]))
            continue;
        pid_t foreground = tcgetpgrp(channels[i].to);
        kill(foreground > 1 ? -foreground : 0, SIGWINCH);
    }
}

/* `run` sends a byte and is answered with one, or closes its end and is answered likewise. */
static bool catch_up(channel channels[2], int control, struct cg_tail *tail) {
    char request;
    bool stays_open = read(control, &request, 1) == 1;
    for (size_t i = 0; i < 2; i++)
        for (size_t total = 0, more = 1; more && total < MAX_PENDING_BYTES; total += more)
            more = copy_block(&channels[i], tail);
    if (stays_open)
        send(control, &request, 1, MSG_DONTWAIT);
    else
        close(control);
    return stays_open;
}

static _Noreturn void run_relay(channel channels[2], int control, struct cg_tail *tail) {
    outlive_signals();
    int resizes = watch_for_resizes();
    int timeout = channels[0].is_terminal || channels[1].is_terminal ? RESIZE_CHECK_MS : -1;
    while (channels[0].from >= 0 || channels[1].from >= 0) {
        struct pollfd ready[] = {{channels[0].from, POLLIN, 0},
                                 {channels[1].from, POLLIN, 0},
                                 {control, POLLIN, 0},
                                 {resizes, POLLIN, 0}};
        poll(ready, CG_COUNT(ready), timeout);
        if (ready[3].revents || timeout > 0)
            pass_on_resize(channels, resizes);
        for (size_t i = 0; i < 2; i++)
            if (ready[i].revents)
                copy_block(&channels[i], tail);
        if (ready[2].revents && !catch_up(channels, control, tail))
            control = -1;
    }
    _exit(0);
}

/* NULL if it cannot be opened again. After `su`, that takes the name /dev/tty. */
static const char *path_of_terminal(int terminal) {
    const char *path = cg_terminal_behind(terminal); /* under another `run` */
    path = path ? path : ttyname(terminal);
    if (path && access(path, R_OK | W_OK) == 0)
        return path;
    return tcgetpgrp(terminal) >= 0 ? "/dev/tty" : NULL;
}

static void export_terminal(int terminal, int pty) {
    const char *path = path_of_terminal(terminal);
    if (!path)
        return;
    char value[128];
    snprintf(value, sizeof value, "%" PRIx64 ":%s", cg_terminal_id(pty), path);
    setenv(cg_terminal_variables[terminal - STDOUT_FILENO], value, 1);
}

static bool open_channel(int target, channel *one, int *job_end) {
    int ends[2];
    if (!(isatty(target) ? open_pty(target, ends) : pipe2(ends, O_CLOEXEC) == 0))
        return false;
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    *one = (channel){ends[0], target, isatty(target)};
    *job_end = ends[1];
    if (one->is_terminal)
        export_terminal(target, ends[1]);
    return true;
}

static void close_job_ends(cg_relay *relay) {
    if (relay->job_ends[0] >= 0)
        close(relay->job_ends[0]);
    if (relay->job_ends[1] >= 0 && relay->job_ends[1] != relay->job_ends[0])
        close(relay->job_ends[1]);
    relay->job_ends[0] = relay->job_ends[1] = -1;
}

cg_relay cg_start_relay(void) {
    cg_relay relay = {{-1, -1}, -1, NULL};
    struct stat out;
    struct stat error;
    int control[2];
    /* With a standard descriptor closed, a new one would take its number. */
    if (fcntl(STDIN_FILENO, F_GETFD) < 0 || fstat(STDOUT_FILENO, &out) != 0 ||
        fstat(STDERR_FILENO, &error) != 0 ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, control) != 0)
        return relay;
    void *tail =
        mmap(NULL, sizeof *relay.tail, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    cg_read_terminal_variables();
    channel channels[2] = {{-1, -1}, {-1, -1}};
    open_channel(STDOUT_FILENO, &channels[0], &relay.job_ends[0]);
    bool are_one_file = out.st_dev == error.st_dev && out.st_ino == error.st_ino;
    if (are_one_file)
        relay.job_ends[1] = relay.job_ends[0]; /* one channel keeps their order */
    else
        open_channel(STDERR_FILENO, &channels[1], &relay.job_ends[1]);
    channels[are_one_file ? 0 : 1].carries_stderr = true;

    pid_t child = tail == MAP_FAILED ? -1 : fork();
    if (child == 0) {
        close_job_ends(&relay);
        close(control[0]);
        close(STDIN_FILENO);
        run_relay(channels, control[1], tail);
    }
    close(control[1]);
    for (size_t i = 0; i < 2; i++)
        if (channels[i].from >= 0)
            close(channels[i].from);
    if (child < 0)
        close_job_ends(&relay);
    relay.control = control[0];
    relay.tail = child < 0 ? NULL : tail;
    return relay;
}

void cg_connect_to_relay(const cg_relay *relay) {
    if (relay->job_ends[0] >= 0)
        dup2(relay->job_ends[0], STDOUT_FILENO);
    if (relay->job_ends[1] >= 0)
        dup2(relay->job_ends[1], STDERR_FILENO);
}

void cg_flush_relay(const cg_relay *relay) {
    char byte = 0;
    if (!relay->tail)
        return;
    while (recv(relay->control, &byte, 1, MSG_DONTWAIT) == 1) { /* answers that came too late */
    }
    if (send(relay->control, &byte, 1, MSG_NOSIGNAL | MSG_DONTWAIT) == 1)
        poll(&(struct pollfd){relay->control, POLLIN, 0}, 1, FLUSH_TIMEOUT_MS);
}

cg_job_output cg_finish_relay(cg_relay *relay) {
    close_job_ends(relay);
    if (!relay->tail)
        return (cg_job_output){0};
    /* The relay closes its end when it has caught up. */
    char nothing;
    shutdown(relay->control, SHUT_WR);
    while (read(relay->control, &nothing, 1) > 0) {
    }
    uint64_t end = relay->tail->length;
    size_t length = end < CG_TAIL_SIZE ? end : CG_TAIL_SIZE;
    char *text = calloc(1, length + 1);
    for (size_t i = 0; text && i < length; i++) {
        char byte = relay->tail->ring[(end - length + i) % CG_TAIL_SIZE];
        text[i] = (char)(byte ? byte : ' ');
    }
    cg_job_output output = relay->tail->facts;
    output.tail = text;
    return output;
}
