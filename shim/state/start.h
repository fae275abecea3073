/* What the shim does and notes when CUDA starts in the process. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

extern atomic_bool cg_cuda_has_started;
void cg_note_cuda_started(void);

/* Does nothing once the journal has been started. */
void cg_ensure_journal(void);

/* Whether this process is a fork of one that had started CUDA, and so cannot use it. */
bool cg_forked_after_start(void);

/* Whether the driver may be waiting for each launch itself, under CUDA_LAUNCH_BLOCKING. */
bool cg_launches_may_block(void);

void cg_start_after_fork(void);
