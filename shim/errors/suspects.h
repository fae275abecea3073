/* The launches that may have caused a device fault, best first. */
#pragma once

#include "core/journal/reader.h"
#include "state/contexts.h"
#include "state/graphs.h"

typedef struct {
    const cg_site_item *record; /* NULL for a launch that is still being made */
    cg_backtrace *backtrace;    /* may be NULL */
    const cg_kernel *kernel;
    const char *name; /* demangled */
    cg_values values;
    cg_item arguments; /* 0 if they were not kept, or may be another launch's */
    uint64_t sequence;
    cg_context *context; /* may be NULL */
    const cg_backtrace *captured_at;
    cg_assertion_fit fit;
    cg_frame site;
    bool is_copy;
    bool is_elsewhere;    /* than in the context that gave the error */
    bool is_opaque;       /* it may run kernels that are not known */
    bool has_other_paths; /* its line was also reached through other callers */
} cg_pending_suspect;

#define CG_MAX_SUSPECTS 8192

/* The contexts that have the fault's error. */
typedef struct {
    const cg_context *first; /* the one that gave it, or NULL */
    bool has[CG_MAX_CONTEXTS];
} cg_lost_contexts;

typedef struct {
    const cg_lost_contexts *lost;
    cg_arena *arena; /* for names and sites */
    const cg_facts *facts;
    cg_pending_suspect suspects[CG_MAX_SUSPECTS];
    size_t count;
    bool has_skipped; /* the user's settings left pending launches unrecorded */
    bool has_dropped; /* a lack of room did */
    bool has_unseen;  /* a launch that bypassed the hooks may be the cause */
    cg_captured captured[CG_MAX_CAPTURED];
} cg_suspect_list;

/* Considers the pending work of the lost contexts. Those of one kernel from one line are one
 * suspect. Where there are several, each has its site. Returns NULL if memory has run out. */
cg_suspect_list *cg_find_suspects(const cg_facts *facts, const cg_lost_contexts *lost,
                                  cg_arena *arena);
void cg_free_suspects(cg_suspect_list *all);
