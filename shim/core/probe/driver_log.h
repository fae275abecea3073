/* The reasons that the driver logs for failed calls, from CUDA 12.9 on. */
#pragma once

#include <pthread.h>

#include "core/base/arena.h"
#include "core/loader/driver.h"

#define CG_MAX_LOG_LINES 4

typedef struct {
    const char *lines[CG_MAX_LOG_LINES];
    size_t count;
} cg_driver_log;

/* Returns a copy of the whole log, or NULL. The caller frees it. Call this before any other probe,
 * because a probe could add entries. */
char *cg_copy_driver_log(const cg_driver *driver);

/* Returns the log's lines about the thread's latest failure, if that failure had this error code.
 * It modifies `log`, which may be NULL. */
cg_driver_log cg_read_driver_log(char *log, pthread_t failed_thread, int code, cg_arena *arena);
