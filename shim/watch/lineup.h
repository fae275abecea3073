/* The launches that may have caused a device fault, best first. */
#pragma once

#include "journal/view.h"
#include "watch/graphs.h"

typedef struct {
    const cg_site_item *record; /* NULL for a launch that is still being made */
    cg_trace *trace;            /* may be NULL */
    const cg_kernel *kernel;
    const char *name; /* demangled */
    cg_values values;
    uint64_t ticket;
    void *context;
    const cg_trace *captured_at;
    cg_assertion_fit fit;
    cg_frame site;
    bool is_opaque;       /* it may run kernels that are not known */
    bool has_other_paths; /* its line was also reached through other callers */
} cg_open_suspect;

#define CG_MOST_SUSPECTS 8192

typedef struct {
    cg_arena *arena; /* for names and sites */
    const cg_facts *facts;
    cg_open_suspect suspects[CG_MOST_SUSPECTS];
    size_t count;
    bool has_skipped; /* the user's settings left open launches off the record */
    bool has_dropped; /* a lack of room did */
    cg_captured captured[CG_MOST_CAPTURED];
} cg_lineup;

/* Considers the launches in `context`, or all if it is NULL. Those of one kernel from one line are
 * one suspect. Where there are several, each has its site. Returns NULL if memory has run out. */
cg_lineup *cg_line_up(const cg_facts *facts, void *context, cg_arena *arena);
void cg_free_lineup(cg_lineup *all);
