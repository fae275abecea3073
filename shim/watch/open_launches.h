/* The launches that have not been seen to finish. A fault is blamed among them. Room is bounded:
 * what does not fit is remembered as "unrecorded", which costs certainty. Thread-safe. */
#pragma once

#include "stack/trace.h"
#include "watch/call.h"
#include "watch/kernels.h"

typedef struct {
    void *context;
    void *handle;   /* never NULL: a default stream has its explicit handle */
    uint64_t owner; /* the thread, for a per-thread default stream */
} cg_stream;

typedef struct {
    cg_stream stream;
    const cg_hook *hook;
    cg_kernel *kernel; /* NULL if unknown */
    void *graph;       /* for a replay */
    cg_trace *trace;
    cg_values values; /* of what it checks */
    bool saw_fault;   /* the fault came while this launch was waited for */
    uint64_t ticket;
} cg_launch;

typedef enum {
    CG_STREAM_CLEAR,
    CG_STREAM_BUSY,    /* has open launches, which should finish by themselves */
    CG_STREAM_BLOCKED, /* has one that timed out, or may be waiting for the host */
} cg_stream_state;

/* The call's stream, in the calling thread's context. */
cg_stream cg_stream_of(const cg_call *call);

/* Take a ticket before waiting. A wait closes only the launches that are older than its ticket.
 * Returns 0, cheaply, if nothing is open. */
uint64_t cg_take_ticket(void);

/* Takes over the launch's reference to its trace. Without a trace, it counts as unrecorded. */
void cg_open_launch(cg_launch launch, cg_stream_state state);

cg_stream_state cg_state_of(cg_stream stream);
void cg_close_stream(cg_stream stream, uint64_t ticket);
void cg_close_context(void *context, uint64_t ticket);

/* The handle may be reused, while its launches run on. */
void cg_orphan_stream(cg_stream stream);

#define CG_MOST_OPEN_LAUNCHES 256

typedef struct {
    cg_launch launches[CG_MOST_OPEN_LAUNCHES]; /* each holds a reference to its trace */
    size_t count;
    bool has_unrecorded;
} cg_open_launches;

/* Copies those of one context, or of all if it is NULL. */
void cg_list_open_launches(void *context, cg_open_launches *list);

void cg_open_launches_after_fork(void);
