/* Facts about this process. */
#pragma once

#include "base/common.h"

typedef struct {
    char host[65];
    char time[32]; /* UTC, as 2026-01-01T00:00:00.000Z */
    int pid;
    int rank; /* in a distributed job, or -1 */
} cg_process;

cg_process cg_probe_process(void);

/* `seconds` counts from 1970. */
void cg_format_time(int64_t seconds, int milliseconds, char text[32]);
