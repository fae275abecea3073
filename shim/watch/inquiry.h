/* Gathers the facts about a failed call, and makes a finding of them. */
#pragma once

#include "stack/trace.h"
#include "watch/call.h"

typedef struct {
    cg_finding *finding;
    cg_facts facts;   /* its strings live in the finding's arena */
    bool skips_lines; /* of native code */
} cg_inquiry;

/* Asks the driver what it knows. Returns false if memory has run out. */
bool cg_begin_inquiry(cg_inquiry *inquiry, const cg_call *call, int code);

/* Diagnoses the facts, and locates the finding at the trace, which may be NULL. */
cg_finding *cg_end_inquiry(cg_inquiry *inquiry, const cg_trace *trace);

/* Notes that CUDA has started in this process, which a forked child then cannot use. */
void cg_note_cuda_started(void);
extern atomic_bool cg_cuda_has_started;
void cg_inquiry_after_fork(void);
