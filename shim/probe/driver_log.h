/* The reasons that the driver logs for failed calls, from CUDA 12.9 on. */
#pragma once

#include "base/arena.h"
#include "real/driver.h"

#define CG_MOST_LOG_LINES 4

typedef struct {
    const char *lines[CG_MOST_LOG_LINES];
    size_t count;
} cg_driver_log;

/* What the driver logged about this thread's latest failure, if that had this code. Call it before
 * any other probe, which could add entries. */
cg_driver_log cg_probe_driver_log(const cg_driver *driver, cg_arena *arena, int code);
