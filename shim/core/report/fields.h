/* The one list of a finding's JSON fields. A walk gives each value, in order, to a sink: the shim's
 * writes text, and the command's builds Jansson values. */
#pragma once

#include "core/report/finding.h"

#define CG_FORMAT_VERSION 1

typedef struct {
    /* Adds a value. A list or an object comes empty, and what `add` returns for it is the `parent`
     * of its members. The outermost value has a NULL parent, and a list's members a NULL key. */
    void *(*add)(void *context, void *parent, const char *key, cg_datum value);
    /* Follows the last member of a list or an object. May be NULL. */
    void (*end)(void *context, cg_datum_type type);
    void *context;
} cg_json_sink;

/* A whole document, with errors before notes. */
void cg_walk_document(const cg_json_sink *sink, cg_finding *const *findings, size_t count);

/* An unknown frame gives nothing. */
void cg_walk_frame(const cg_json_sink *sink, const cg_frame *frame);

/* Adds a copy of a known frame to an object of the evidence, which may be NULL. */
void cg_append_frame(cg_arena *arena, cg_datum *object, const char *key, const cg_frame *frame);
