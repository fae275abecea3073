/* This process's findings: printing them, keeping their file current, and deciding at exit what
 * the held ones come to. Every function that takes a finding owns it afterwards. Thread-safe. */
#pragma once

#include <stdatomic.h>

#include "report/finding.h"
#include "watch/call.h"

/* A call, as far as it matters for telling a repeat or a retry. */
typedef struct {
    uint64_t key;
    uint64_t thread;
    const cg_hook *hook;
    bool is_allocation;
} cg_attempt;

/* Prints and stores an error. */
void cg_publish(cg_finding *finding);
/* The same, unless one of this key, or of this cause and site, was published before. */
void cg_publish_once(cg_finding *finding, uint64_t key);

/* Ties the test that is running to the fault whose error it has just been given. */
void cg_note_later_test(void);

/* Stores a note, silently. */
void cg_hold(cg_finding *finding, cg_attempt attempt, bool in_python);

/* Whether the failure needs a finding. A repeat of a held one is held again instead. */
bool cg_is_new_failure(cg_attempt attempt);

/* A note is fresh until other GPU work succeeds. */
extern atomic_int cg_fresh_notes;
CG_INLINE bool cg_has_fresh_notes(void) {
    return atomic_load_explicit(&cg_fresh_notes, memory_order_relaxed) > 0;
}

/* Drops the fresh notes that this successful call is a retry of. `is_work` ages the others. */
void cg_settle_notes(cg_attempt success, bool is_work);

void cg_findings_at_exit(int status);
void cg_findings_after_fork(void);
