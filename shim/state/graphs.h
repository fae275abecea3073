/* Which launches each captured graph holds, and where they were captured. The driver reuses
 * handles, so a graph launch is recorded by the number of its graph's content, which never changes
 * its meaning. Room is bounded. A graph that lost some launches, or was built or changed node by
 * node, is known to be incomplete. Thread-safe. */
#pragma once

#include "core/stack/backtrace.h"
#include "state/kernels.h"

#define CG_MAX_CAPTURED 2048
#define CG_UNKNOWN_GRAPH 1 /* 0 stands for no graph at all */

typedef struct {
    cg_kernel *kernel;       /* NULL if unknown, or a copy */
    cg_backtrace *backtrace; /* never freed */
} cg_captured;

/* The id of the capture that this stream is in, or 0. */
uint64_t cg_capture_id(const cg_driver *driver, void *stream);

/* The captures that have been seen to begin, and not yet to end. */
extern atomic_int cg_active_captures;

/* The same id, but the driver is asked only while there is such a capture. */
static inline uint64_t cg_capture_of(const cg_call *call, void *stream) {
    return cg_active_captures > 0 ? cg_capture_id(cg_driver_of(call), stream) : 0;
}

/* Takes over the reference to the backtrace. With none, the graph holds work that is not known. */
void cg_record_captured(uint64_t capture, cg_kernel *kernel, cg_backtrace *backtrace,
                        bool may_block);
/* For a host function or a value wait. */
void cg_record_captured_hold(uint64_t capture);

void cg_record_graph(const cg_driver *driver, void *graph, uint64_t capture);
void cg_record_executable(const cg_driver *driver, void *executable, void *graph);
/* For either kind of handle. */
void cg_forget_graph(void *handle);

uint32_t cg_content_of_graph(void *executable);

/* Whether a graph launch may wait for other ranks or for the host, or times out again and again. */
bool cg_graph_may_block(void *executable);
void cg_count_graph_timeout(void *executable);

/* Copies the distinct launches of a content. Returns how many. */
size_t cg_list_captured(uint32_t content, cg_captured list[CG_MAX_CAPTURED], bool *complete);

void cg_graphs_after_fork(void);
