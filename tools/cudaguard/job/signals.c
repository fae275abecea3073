#include "job/signals.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <time.h>
#include <unistd.h>

#include "core/base/clock.h"

/* timeout(1) signals its child and then the group, and Slurm signals each process in turn. What one
 * sender does within this time counts as one signal. */
#define FORWARD_DELAY (100 * CG_MILLISECOND)

typedef struct cg_queued_signal {
    int number, code;
    pid_t sender;
    uint64_t value;
    uint64_t due;
    bool is_report; /* the listener got it, not `run` */
} queued_signal;

static bool is_stop(int number) {
    return number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
}

static void remove_at(cg_signals *signals, size_t index) {
    queued_signal *one = &signals->queue[index];
    memmove(one, one + 1, (--signals->count - index) * sizeof *one);
}

static void enqueue(cg_signals *signals, queued_signal one) {
    if (signals->count == signals->capacity) {
        size_t capacity = 2 * signals->capacity + 64;
        queued_signal *grown = realloc(signals->queue, capacity * sizeof *grown);
        if (!grown)
            return;
        signals->queue = grown;
        signals->capacity = capacity;
    }
    one.due = cg_now() + FORWARD_DELAY;
    signals->queue[signals->count++] = one;
}

static void take_report(cg_signal_report report, void *signals) {
    enqueue(signals,
            (queued_signal){.number = report.signal, .sender = report.sender, .is_report = true});
}

/* SIGCONT and the stop signals cancel each other while they are pending. The listener may therefore
 * never report the earlier one, and forwarding that late would undo the later one. */
static void cancel_opposites(cg_signals *signals, int number) {
    for (size_t i = signals->count; i-- > 0;) {
        const queued_signal *one = &signals->queue[i];
        if (!one->is_report && (number == SIGCONT ? is_stop(one->number) : one->number == SIGCONT))
            remove_at(signals, i);
    }
}

static void take_own(cg_signals *signals, const struct signalfd_siginfo *info) {
    int number = (int)info->ssi_signo;
    sigaddset(&signals->received, number);
    if (number == SIGCONT || is_stop(number)) {
        signals->stop_signal = number == SIGCONT ? 0 : number;
        cancel_opposites(signals, number);
    }
    if ((number == SIGTERM || number == SIGINT) && !signals->told_to_stop_at)
        signals->told_to_stop_at = time(NULL);
    if (number != SIGCHLD)
        enqueue(signals,
                (queued_signal){number, info->ssi_code, (pid_t)info->ssi_pid, info->ssi_ptr});
}

/* In this order, a report is never read without `run`'s own copy of the same signal. */
static void collect(cg_signals *signals, bool catch_up) {
    cg_read_signal_reports(&signals->listener, catch_up, take_report, signals);
    for (struct signalfd_siginfo info; read(signals->descriptor, &info, sizeof info) > 0;)
        take_own(signals, &info);
}

static bool is_same(const queued_signal *a, const queued_signal *b) {
    return a->number == b->number && a->sender == b->sender;
}

/* If `run` and the listener both got this signal, takes the other copy off the queue. Copies of a
 * standard signal merge, as they do in the kernel, and those of a real-time signal are counted. */
static bool remove_counterpart(cg_signals *signals, const queued_signal *one) {
    size_t at = 0;
    while (at < signals->count &&
           !(is_same(&signals->queue[at], one) && signals->queue[at].is_report != one->is_report))
        at++;
    if (at == signals->count)
        return false;
    remove_at(signals, at);
    for (size_t i = signals->count; one->number < SIGRTMIN && i-- > 0;)
        if (is_same(&signals->queue[i], one))
            remove_at(signals, i);
    return true;
}

static void deliver(const queued_signal *one, bool went_to_group, pid_t job) {
    pid_t group = getpgid(job);
    if (went_to_group && group == getpgrp())
        return;
    /* Without `run`, a job that has made itself a group's leader would have led this group. */
    if (went_to_group && group == job)
        kill(-job, one->number);
    else if (one->code == SI_QUEUE)
        sigqueue(job, one->number, (union sigval){.sival_ptr = (void *)(uintptr_t)one->value});
    else
        kill(job, one->number);
}

static bool is_from_terminal(const queued_signal *one) {
    return one->code == SI_KERNEL && (is_stop(one->number) || one->number == SIGINT ||
                                      one->number == SIGQUIT || one->number == SIGWINCH);
}

bool cg_forward_signals(cg_signals *signals, pid_t job) {
    uint64_t now = cg_now();
    if (signals->count == 0 || signals->queue[0].due > now)
        return false;
    collect(signals, true);
    while (signals->count > 0 && signals->queue[0].due <= now) {
        queued_signal one = signals->queue[0];
        remove_at(signals, 0);
        bool went_to_group = remove_counterpart(signals, &one) || is_from_terminal(&one);
        if (went_to_group || !one.is_report)
            deliver(&one, went_to_group, job);
    }
    return true;
}

void cg_await_signals(cg_signals *signals, uint64_t deadline) {
    if (signals->count > 0 && (!deadline || signals->queue[0].due < deadline))
        deadline = signals->queue[0].due;
    uint64_t now = cg_now();
    uint64_t left = deadline > now ? deadline - now : 0;
    struct timespec limit = {(time_t)(left / CG_SECOND), (long)(left % CG_SECOND)};
    struct pollfd ready[] = {{signals->descriptor, POLLIN, 0},
                             {signals->listener.socket, POLLIN, 0}};
    ppoll(ready, CG_COUNT(ready), deadline ? &limit : NULL, NULL);
    collect(signals, false);
}

bool cg_start_signals(cg_signals *signals, char **command) {
    sigset_t all;
    sigfillset(&all);
    *signals = (cg_signals){.listener = cg_start_group_listener(command)};
    sigemptyset(&signals->received);
    signals->descriptor = signalfd(-1, &all, SFD_NONBLOCK | SFD_CLOEXEC);
    return signals->descriptor >= 0;
}

void cg_forget_group_signals(cg_signals *signals) {
    cg_read_signal_reports(&signals->listener, true, take_report, signals);
    signals->count = 0;
}

void cg_end_signals(cg_signals *signals) {
    cg_stop_group_listener(&signals->listener);
    if (signals->descriptor >= 0)
        close(signals->descriptor);
    free(signals->queue);
}
