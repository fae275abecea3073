/* Runs a probe in a process of its own, with a time limit, so that it may crash or hang. */
#pragma once

#include "core/base/buffer.h"

typedef struct {
    cg_buffer answer;   /* what it wrote to CG_ANSWER_DESCRIPTOR */
    cg_buffer messages; /* the first MiB of its standard output and error */
    int status, signal;
    bool timed_out;
} cg_child;

#define CG_ANSWER_DESCRIPTOR 3

/* `limit` is in nanoseconds. */
cg_child cg_run_probe(void (*probe)(const void *argument), const void *argument, uint64_t limit);

/* A probe that executes its argument, a NULL-terminated command. Exits 127 if there is none such.
 */
void cg_execute(const void *command);

void cg_free_child(cg_child *child);
