/* Short-lived threads of the shim's own, for work that needs more stack than a hook may borrow. */
#pragma once

#include "core/base/common.h"

typedef enum { CG_NOT_STARTED, CG_STILL_RUNNING, CG_FINISHED } cg_thread_outcome;

/* Waits for the function for at most `timeout` nanoseconds, so the argument must outlive the
 * caller. None of the program's signals lands on the thread. */
cg_thread_outcome cg_run_on_worker_thread(void *(*function)(void *), void *argument,
                                          uint64_t timeout);
