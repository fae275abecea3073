/* What each CUDA error code means. */
#pragma once

#include "core/base/common.h"
#include "core/loader/cuda_headers.h"
#include "core/report/cause_id.h"

typedef enum {
    CG_KIND_OTHER,
    CG_KIND_HARMLESS, /* a status, not a failure: "not ready", "already enabled" */
    CG_KIND_STICKY,   /* a device fault: the context is lost */
    CG_KIND_START,    /* CUDA could not start */
    CG_KIND_IMAGE,
    CG_KIND_MEMORY,
    CG_KIND_CAPTURE,
} cg_error_kind;

typedef struct {
    int code;
    cg_error_kind kind;
    cg_cause_id cause;
    const char *headline; /* NULL where there is nothing to add to the error's name */
} cg_error;

/* Never NULL: an unknown code gives CG_CAUSE_API_OTHER. */
const cg_error *cg_error_of(int code);

static inline bool cg_is_sticky(int code) {
    return cg_error_of(code)->kind == CG_KIND_STICKY;
}

/* The name in that layer, or else in the other, or NULL. */
const char *cg_error_name(int code, bool driver_layer);

typedef struct {
    int code;
    const char *words;
} cg_error_message;

/* The parts of CUDA's own messages that identify the error. Ends with NULL words. */
extern const cg_error_message cg_error_messages[];

/* CUDA 10.1 renumbered some errors. Converts an old number where that is unambiguous. */
int cg_current_error_number(int number);
