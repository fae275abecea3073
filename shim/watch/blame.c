#include "watch/blame.h"

#include <stdlib.h>

#include "base/clock.h"
#include "stack/site.h"
#include "stack/symbols.h"
#include "watch/control.h"
#include "watch/graphs.h"
#include "watch/open_launches.h"
#include "watch/thread.h"

#define FLIGHT_PATIENCE (500 * CG_MILLISECOND)
#define MOST_SUSPECTS (CG_MOST_OPEN_LAUNCHES + 64)
#define MOST_LISTED 8

typedef struct {
    cg_launch launch;
    const char *kernel; /* demangled */
    const cg_trace *captured_at;
    cg_assertion_fit fit;
    bool is_opaque; /* it may run kernels that are not known */
} suspect;

typedef struct {
    cg_arena *arena;
    const cg_facts *facts;
    cg_open_launches open;
    suspect suspects[MOST_SUSPECTS];
    size_t count;
    cg_captured captured[CG_MOST_CAPTURED];
} lineup;

static cg_assertion_fit fit_of(const lineup *all, const char *kernel) {
    return all->facts->code == CG_ERROR_ASSERT ? cg_fit_assertion(&all->facts->assertion, kernel)
                                               : CG_UNRELATED;
}

/* A replay's kernel is named only if it is the graph's one kernel, or the assertion's. */
static void look_into_graph(lineup *all, suspect *replay) {
    bool complete;
    size_t count =
        cg_list_captured(replay->launch.graph, all->captured, CG_MOST_CAPTURED, &complete);
    size_t matches = 0;
    for (size_t i = 0; i < count; i++) {
        cg_arena scratch = {0};
        const cg_kernel *kernel = all->captured[i].kernel;
        const char *name = kernel ? cg_demangle(&scratch, kernel->name) : NULL;
        cg_assertion_fit fit = fit_of(all, name);
        replay->fit = fit > replay->fit ? fit : replay->fit;
        if ((fit == CG_NAMED || (count == 1 && complete)) && matches++ == 0) {
            replay->kernel = cg_arena_copy(all->arena, name);
            replay->captured_at = all->captured[i].trace;
        }
        cg_arena_free(&scratch);
    }
    if (matches > 1 || !complete)
        replay->captured_at = NULL;
    replay->is_opaque = !complete;
}

static void add_suspect(lineup *all, cg_launch launch) {
    for (size_t i = 0; launch.trace && i < all->count; i++) {
        const cg_launch *other = &all->suspects[i].launch;
        if (other->kernel == launch.kernel && other->graph == launch.graph &&
            cg_trace_hash(other->trace) == launch.trace->hash)
            return; /* the same place, on another stream */
    }
    if (all->count == MOST_SUSPECTS) {
        all->open.has_unrecorded = true;
        return;
    }
    suspect *added = &all->suspects[all->count++];
    *added = (suspect){.launch = launch, .is_opaque = !launch.kernel};
    added->kernel = launch.kernel ? cg_demangle(all->arena, launch.kernel->name) : NULL;
    added->fit = fit_of(all, added->kernel);
    if (launch.graph)
        look_into_graph(all, added);
}

static bool is_flying(const cg_thread *thread, unsigned flight, void *context) {
    void *its_context = thread->flight_context;
    return thread->flight == flight && (!context || !its_context || its_context == context);
}

/* Threads that are waiting for a launch see the fault too, and then put that launch on record. */
static void gather(lineup *all, void *context) {
    uint64_t start = cg_now();
    for (cg_thread *thread = cg_first_thread(); thread; thread = thread->next) {
        unsigned flight = thread->flight;
        if (!(flight & 1))
            continue;
        while (is_flying(thread, flight, context) && cg_now() - start < FLIGHT_PATIENCE)
            cg_sleep(200 * CG_MICROSECOND);
        if (is_flying(thread, flight, context))
            add_suspect(all, (cg_launch){.kernel = thread->flight_kernel});
    }
    bool overflowed = all->open.has_unrecorded;
    cg_list_open_launches(context, &all->open);
    all->open.has_unrecorded |= overflowed;
    for (size_t i = 0; i < all->open.count; i++)
        add_suspect(all, all->open.launches[i]);
}

static int rank_of(const suspect *one) {
    const cg_kernel *kernel = one->launch.kernel;
    return (int)one->fit * 16 + (one->launch.values.state == CG_VALUES_BAD ? 8 : 0) +
           (one->launch.trace ? 4 : 0) + (kernel && kernel->communicates ? 0 : 2) +
           one->launch.saw_fault;
}

static int best_first(const void *left, const void *right) {
    const suspect *a = left;
    const suspect *b = right;
    if (rank_of(a) != rank_of(b))
        return rank_of(b) - rank_of(a);
    return (a->launch.ticket < b->launch.ticket) - (a->launch.ticket > b->launch.ticket);
}

/* An assertion that names a kernel clears the launches that are known to be of other kernels. */
static void narrow_down(lineup *all) {
    qsort(all->suspects, all->count, sizeof *all->suspects, best_first);
    if (all->count == 0 || all->suspects[0].fit != CG_NAMED)
        return;
    size_t kept = 0;
    for (size_t i = 0; i < all->count; i++)
        if (all->suspects[i].fit == CG_NAMED || all->suspects[i].is_opaque)
            all->suspects[kept++] = all->suspects[i];
    all->count = kept;
}

static void list_suspects(const lineup *all, cg_finding *finding) {
    for (size_t i = 0; i < all->count && i < MOST_LISTED; i++) {
        const suspect *one = &all->suspects[i];
        finding->suspects[finding->suspect_count++] = (cg_suspect){
            one->kernel, cg_site_of(&finding->arena, one->launch.trace, one->kernel, true)};
    }
    if (all->count > MOST_LISTED)
        cg_add_note(finding, "%zu more launches were open, and are not listed.",
                    all->count - MOST_LISTED);
}

static void explain_doubt(const lineup *all, cg_finding *finding) {
    if (all->open.has_unrecorded)
        cg_add_note(finding, "Some launches were not recorded, and any of them may be the cause. "
                             "To see each, run in sync mode, without CUDAGUARD_SYNC_AFTER or "
                             "CUDAGUARD_KERNELS.");
    else if (finding->certainty == CG_NOTICED)
        cg_add_note(finding, "No launch that cudaguard saw was still running. The fault came from "
                             "an earlier copy, or from a launch that it could not see.");
    else if (cg_current_mode() == CG_MODE_TRACE)
        cg_add_note(finding, "To settle which launch it was, run again with CUDAGUARD_MODE=sync.");
    else
        cg_add_note(finding, "These launches were running at the same time, and a fault stops "
                             "them all.");
}

static cg_finding *blame_best(cg_inquiry *inquiry, const lineup *all) {
    const suspect *best = &all->suspects[0];
    inquiry->facts.kernel = best->kernel;
    inquiry->facts.values = best->launch.values;
    inquiry->facts.api = best->launch.hook->name;
    inquiry->facts.driver_layer = best->launch.hook->driver_layer;
    cg_finding *finding = cg_end_inquiry(inquiry, best->launch.trace);
    if (best->captured_at)
        finding->capture_site = cg_site_of(&finding->arena, best->captured_at, best->kernel, true);
    finding->certainty = all->count == 1 && !all->open.has_unrecorded ? CG_EXACT : CG_LIKELY;
    if (finding->certainty == CG_LIKELY)
        list_suspects(all, finding);
    return finding;
}

static cg_finding *blame_nobody(cg_inquiry *inquiry) {
    cg_trace *here = cg_trace_here();
    cg_finding *finding = cg_end_inquiry(inquiry, here);
    cg_release_trace(here);
    finding->certainty = CG_NOTICED;
    return finding;
}

cg_finding *cg_blame(cg_inquiry *inquiry, void *context) {
    lineup *all = calloc(1, sizeof *all);
    if (!all)
        return blame_nobody(inquiry);
    all->arena = &inquiry->finding->arena;
    all->facts = &inquiry->facts;
    cg_load_demangler();
    gather(all, context);
    narrow_down(all);

    bool has_suspect = all->count > 0 && all->suspects[0].launch.trace;
    cg_finding *finding = has_suspect ? blame_best(inquiry, all) : blame_nobody(inquiry);
    all->open.has_unrecorded |= !has_suspect && all->count > 0;
    if (finding->certainty != CG_EXACT)
        explain_doubt(all, finding);
    for (size_t i = 0; i < all->open.count; i++)
        cg_release_trace(all->open.launches[i].trace);
    free(all);
    return finding;
}
