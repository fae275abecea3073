/* A process with two GPUs, for tests of the layers below the hooks. */
#pragma once

#include "state/pending.h"

/* A stream with an odd handle is non-blocking. */
#define BLOCKING_STREAM ((void *)0x1000)
#define STREAM_A ((void *)0x2001)
#define STREAM_B ((void *)0x3001)

#define CONTEXT_OF_GPU(gpu) ((CUcontext)(uintptr_t)(0x100 * ((gpu) + 1)))

extern _Thread_local int current_gpu;
extern CUresult fault_of_gpu[2];

/* Forgets all streams, events and launches, and makes GPU 0 current. A cmocka set-up function. */
int start_afresh(void **state);

cg_call call_of(cg_role role, void *stream);

cg_stream_record *record_of(void *stream);

/* Records pending work at a Python line, and returns its sequence number. With no kernel, the work
 * is a copy. */
uint64_t queue_work(void *stream, const char *kernel, int line);

/* As after a successful cudaStreamSynchronize. */
void synchronize(void *stream);

bool is_pending(void *stream, uint64_t sequence);

#define T_AFRESH(name) cmocka_unit_test_setup(name, start_afresh)
