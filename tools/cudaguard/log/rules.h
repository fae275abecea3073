/* The rules that recognise messages in a log. They are matched against normalized text: lower case,
 * with no white space, colour codes or line prefixes, so that wrapping makes no difference. */
#pragma once

#include "core/base/common.h"
#include "core/report/cause_id.h"

/* Among errors, a lower weight is the better root cause, and then the earlier line. */
typedef enum {
    CG_DECISIVE, /* often printed after its own symptoms */
    CG_SPECIFIC,
    CG_DOUBTFUL, /* an error that the job may have recovered from */
    CG_SYMPTOM,  /* a common result of any earlier failure */
    CG_PEER_ERROR,
    CG_HARMLESS, /* gives a note */
    CG_CLUE,     /* gives only its captures */
} cg_weight;

typedef struct {
    cg_cause_id cause; /* or CG_NO_CAUSE, for that of `code` */
    cg_weight weight;
    const char *text;     /* what must be there: at least 9 characters once normalized */
    const char *headline; /* NULL where the code's serves */
    int code;
    /* Regular expressions, in which white space is ignored. `after` must match right after the
     * text, and `before` in the 200 characters up to it; `unless` must not match around it. Named
     * groups are kept, as they stand in the log. */
    const char *after, *before, *unless;
    const char *component; /* for library.failure: the evidence of that name */
} cg_rule;

/* The written rules, then one for each name and message of CUDA's errors. Never freed. */
const cg_rule *cg_log_rules(size_t *count);

/* Whether an error's name or number shows a failure, whichever call gave it. */
bool cg_is_always_failure(int code);
