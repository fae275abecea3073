/* Device assertions: reading the driver's line, and deciding what kind of mistake it shows. */
#pragma once

#include "core/base/common.h"
#include "core/report/cause_id.h"

/* Longer parts are cut. */
typedef struct {
    char file[256];
    char function[512]; /* empty in the driver's short form */
    char expression[512];
    int line;
    uint64_t threads; /* how many threads failed it; 0 if there is no assertion */
    bool has_others;  /* a different assertion was printed after it */
} cg_assertion;

/* Reads "FILE:LINE: FUNCTION: block: [x,y,z], thread: [x,y,z] Assertion `EXPR` failed.",
 * from a NUL-terminated line. Sets `threads` to 1. */
bool cg_parse_assertion(const char *line, cg_assertion *assertion);

bool cg_same_assertion(const cg_assertion *a, const cg_assertion *b);

/* The cause that the text shows, or else the kernel's name. Either may be NULL. */
cg_cause_id cg_assertion_cause(const cg_assertion *assertion, const char *kernel);

typedef enum {
    CG_UNRELATED,
    CG_PLAUSIBLE, /* the kernel is of a kind that makes this assertion, or shares its name */
    CG_NAMED,     /* the assertion is in the kernel itself */
} cg_assertion_fit;

/* `kernel` is demangled, and may be NULL. */
cg_assertion_fit cg_fit_assertion(const cg_assertion *assertion, const char *kernel);
