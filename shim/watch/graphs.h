/* Which kernels each captured graph holds, and where they were captured. Room is bounded; a graph
 * that lost some, or was built node by node, is known to be incomplete. Thread-safe. */
#pragma once

#include "stack/trace.h"
#include "watch/kernels.h"

typedef struct {
    cg_kernel *kernel; /* NULL if unknown */
    cg_trace *trace;   /* never freed */
} cg_captured;

/* The id of the capture that this stream is in, or 0. */
uint64_t cg_capture_id(const cg_driver *driver, void *stream);

/* The captures that have been seen to begin, and not yet to end. */
extern atomic_int cg_open_captures;

/* The same id, but the driver is asked only while there is such a capture. */
static inline uint64_t cg_capture_of(const cg_call *call, void *stream) {
    return cg_open_captures > 0 ? cg_capture_id(cg_driver_of(call), stream) : 0;
}

/* Takes over the reference to the trace. */
void cg_record_captured(uint64_t capture, cg_kernel *kernel, cg_trace *trace);
void cg_record_graph(void *graph, uint64_t capture);
void cg_record_executable(void *executable, void *graph);

/* Whether a replay holds a communication kernel, or times out again and again. */
bool cg_graph_may_block(void *executable);
void cg_count_graph_timeout(void *executable);

/* Copies up to `capacity` of the distinct launches in a graph. Returns how many. */
size_t cg_list_captured(void *executable, cg_captured *list, size_t capacity, bool *complete);

#define CG_MOST_CAPTURED 2048

void cg_graphs_after_fork(void);
