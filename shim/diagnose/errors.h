/* What each CUDA error code means. */
#pragma once

#include "base/common.h"

typedef enum {
    CG_KIND_OTHER,
    CG_KIND_HARMLESS, /* an answer, not a failure: "not ready", "already enabled" */
    CG_KIND_STICKY,   /* a device fault: the context is lost */
    CG_KIND_START,    /* CUDA could not start */
    CG_KIND_IMAGE,
    CG_KIND_MEMORY,
    CG_KIND_CAPTURE,
} cg_error_kind;

typedef struct {
    int code;
    cg_error_kind kind;
    const char *cause;
    const char *headline; /* NULL where there is nothing to add to the error's name */
} cg_error;

/* Never NULL: an unknown code gives "api.other". */
const cg_error *cg_error_of(int code);

static inline bool cg_is_sticky(int code) {
    return cg_error_of(code)->kind == CG_KIND_STICKY;
}

/* The name in that layer, or else in the other, or NULL. */
const char *cg_error_name(int code, bool driver_layer);

/* Whether a job's output names this error, by its name or in CUDA's or a framework's words. */
bool cg_output_names_error(const char *output, int code);
