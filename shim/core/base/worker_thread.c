#include "core/base/worker_thread.h"

#include <pthread.h>
#include <signal.h>
#include <time.h>

#include "core/base/clock.h"

#define STACK_SIZE (8 << 20) /* the default is `ulimit -s`, which may be tiny or huge */

static bool start(pthread_t *thread, void *(*function)(void *), void *argument) {
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) != 0)
        return false;
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = pthread_create(thread, &attributes, function, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return started;
}

static bool join(pthread_t thread, uint64_t timeout) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    uint64_t end = (uint64_t)now.tv_sec * CG_SECOND + (uint64_t)now.tv_nsec + timeout;
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    struct timespec deadline = {(time_t)(end / CG_SECOND), (long)(end % CG_SECOND)};
    bool joined = pthread_timedjoin_np(thread, NULL, &deadline) == 0;
    pthread_setcancelstate(cancel_state, NULL);
    return joined;
}

cg_thread_outcome cg_run_on_worker_thread(void *(*function)(void *), void *argument,
                                          uint64_t timeout) {
    pthread_t thread;
    if (!start(&thread, function, argument))
        return CG_NOT_STARTED;
    if (timeout && join(thread, timeout))
        return CG_FINISHED;
    pthread_detach(thread);
    return CG_STILL_RUNNING;
}
