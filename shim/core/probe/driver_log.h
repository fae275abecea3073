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

/* The whole log, or NULL. Copy it before any other probe, which could add entries. Free it. */
char *cg_copy_driver_log(const cg_driver *driver);

/* What the copy says about that thread's latest failure, if that had this code. Spoils the copy,
 * which may be NULL. */
cg_driver_log cg_read_driver_log(char *log, pthread_t failed_thread, int code, cg_arena *arena);
