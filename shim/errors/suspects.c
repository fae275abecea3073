#include "errors/suspects.h"

#include <stdlib.h>

#include "core/stack/user_frame.h"
#include "state/streams.h"

#define FLIGHT_TIMEOUT (500 * CG_MILLISECOND)
#define TIME_FOR_LINES (3 * CG_SECOND) /* less than other threads wait for a report */

static cg_assertion_fit fit_of(const cg_suspect_list *all, const char *kernel) {
    return all->facts->code == CUDA_ERROR_ASSERT ? cg_fit_assertion(&all->facts->assertion, kernel)
                                                 : CG_UNRELATED;
}

/* A graph launch's kernel is named only if it is the graph's one kernel, or the assertion's. */
static void identify_graph_kernel(cg_suspect_list *all, cg_pending_suspect *graph_launch) {
    bool complete;
    size_t count =
        cg_list_captured((uint32_t)graph_launch->record->graph, all->captured, &complete);
    size_t matches = 0;
    for (size_t i = 0; i < count; i++) {
        cg_arena scratch = {0};
        const cg_kernel *kernel = all->captured[i].kernel;
        const char *name = kernel ? cg_demangle(&scratch, kernel->name) : NULL;
        cg_assertion_fit fit = fit_of(all, name);
        graph_launch->fit = fit > graph_launch->fit ? fit : graph_launch->fit;
        if ((fit == CG_NAMED || (count == 1 && complete)) && matches++ == 0) {
            graph_launch->name = cg_arena_copy(all->arena, name);
            graph_launch->captured_at = all->captured[i].backtrace;
        }
        cg_arena_free(&scratch);
    }
    if (matches > 1 || !complete)
        graph_launch->captured_at = NULL;
    graph_launch->is_opaque = !complete;
}

/* A copy engine runs no code. */
static bool only_kernels_cause(int code) {
    enum { FIRST_CODE_FAULT = 714, LAST_CODE_FAULT = 718 };
    return code == CUDA_ERROR_ASSERT || (code >= FIRST_CODE_FAULT && code <= LAST_CODE_FAULT);
}

static void add_suspect(cg_suspect_list *all, cg_pending_suspect suspect) {
    if (suspect.is_copy && only_kernels_cause(all->facts->code))
        return;
    suspect.is_elsewhere = all->lost->first && suspect.context != all->lost->first;
    for (size_t i = 0; i < all->count; i++) {
        cg_pending_suspect *other = &all->suspects[i];
        if (suspect.record && other->record == suspect.record) {
            /* The same site, on another stream or thread. */
            if (other->is_elsewhere && !suspect.is_elsewhere) {
                other->context = suspect.context;
                other->is_elsewhere = false;
            }
            return;
        }
        if (suspect.kernel && other->kernel == suspect.kernel)
            suspect.name = other->name;
    }
    if (all->count == CG_MAX_SUSPECTS) {
        all->has_dropped = true;
        return;
    }
    if (suspect.kernel && !suspect.name)
        suspect.name = cg_demangle(all->arena, suspect.kernel->name);
    suspect.is_opaque = !suspect.kernel;
    suspect.fit = fit_of(all, suspect.name);
    suspect.backtrace = cg_read_backtrace(cg_own_reader(), suspect.record);
    if (suspect.record && suspect.record->graph)
        identify_graph_kernel(all, &suspect);
    all->suspects[all->count++] = suspect;
}

static bool may_be_lost(const cg_suspect_list *all, const void *handle) {
    const cg_context *context = cg_find_context(handle);
    return !context || all->lost->has[context - cg_contexts];
}

static bool is_in_flight(const cg_suspect_list *all, const cg_thread *thread, uint64_t flight) {
    return may_be_lost(all, thread->flight_context) && thread->flight == flight;
}

/* Threads that are waiting for a launch see the fault too, and then put that launch on record. */
static void add_launches_in_flight(cg_suspect_list *all) {
    uint64_t start = cg_now();
    for (cg_thread *thread = cg_first_thread(); thread; thread = thread->next) {
        uint64_t flight = thread->flight;
        if (!(flight & 1))
            continue;
        while (is_in_flight(all, thread, flight) && cg_now() - start < FLIGHT_TIMEOUT)
            cg_sleep(200 * CG_MICROSECOND);
        if (is_in_flight(all, thread, flight))
            add_suspect(all, (cg_pending_suspect){.kernel = thread->flight_kernel,
                                                  .is_copy = thread->flight_is_copy});
    }
}

static void add_recorded_launches(cg_suspect_list *all) {
    cg_journal_reader journal = cg_own_reader();
    size_t count;
    cg_pending_launch *pending = cg_list_pending_launches(journal, &count);
    all->has_dropped |= !pending || cg_some_thread_unwatched();
    for (size_t i = 0; pending && i < count; i++) {
        const cg_site_item *record = pending[i].site;
        void *its_context = cg_context_of_stream(pending[i].stream);
        if (!record || !may_be_lost(all, its_context))
            continue;
        cg_pending_suspect suspect = {.record = record,
                                      .kernel = (const cg_kernel *)record->kernel,
                                      .arguments = record->arguments,
                                      .sequence = pending[i].sequence,
                                      .context = cg_find_context(its_context),
                                      .is_copy = record->is_copy};
        /* Its long doubles need more alignment than an item has. */
        const void *values = cg_read_item(journal, record->values, sizeof suspect.values);
        if (values)
            memcpy(&suspect.values, values, sizeof suspect.values);
        add_suspect(all, suspect);
    }
    free(pending);
    /* Read last, so that a launch that was pushed out meanwhile has left its mark. */
    for (uint32_t i = 0; i < CG_MAX_STREAMS; i++) {
        const cg_stream_marks *marks = &journal.header->streams[i];
        void *context = cg_context_of_stream(i);
        all->has_skipped |= cg_is_pending(marks, marks->skipped) && may_be_lost(all, context);
        all->has_dropped |= cg_is_pending(marks, marks->dropped) && may_be_lost(all, context);
    }
}

static int rank_of(const cg_pending_suspect *one) {
    /* The most important comes first. */
    const bool criteria[] = {one->values.state == CG_VALUES_BAD,
                             one->backtrace != NULL,
                             !one->is_elsewhere,
                             !one->is_copy,
                             !(one->kernel && one->kernel->communicates),
                             one->record && one->record->saw_fault};
    int rank = (int)one->fit;
    for (size_t i = 0; i < CG_COUNT(criteria); i++)
        rank = rank * 2 + criteria[i];
    return rank;
}

static int best_first(const void *left, const void *right) {
    const cg_pending_suspect *a = left;
    const cg_pending_suspect *b = right;
    if (rank_of(a) != rank_of(b))
        return rank_of(b) - rank_of(a);
    return (a->sequence < b->sequence) - (a->sequence > b->sequence);
}

/* An assertion that names a kernel clears the launches that are known to be of other kernels. */
static void narrow_down(cg_suspect_list *all) {
    qsort(all->suspects, all->count, sizeof *all->suspects, best_first);
    if (all->count == 0 || all->suspects[0].fit != CG_NAMED)
        return;
    /* Where two contexts have failed, the text may be either's. */
    bool has_several = false;
    for (size_t i = 0; i < all->count; i++)
        has_several |= all->suspects[i].context != all->suspects[0].context;
    size_t kept = 0;
    for (size_t i = 0; i < all->count; i++) {
        if (all->suspects[i].fit == CG_NAMED || all->suspects[i].is_opaque || has_several)
            all->suspects[kept++] = all->suspects[i];
        else
            cg_release_backtrace(all->suspects[i].backtrace);
    }
    all->count = kept;
}

static bool is_same_launch(const cg_pending_suspect *a, const cg_pending_suspect *b) {
    if (!a->backtrace || !b->backtrace || a->kernel != b->kernel ||
        a->record->graph != b->record->graph)
        return false;
    /* One native line may serve many Python lines, and the report names both. */
    bool is_only_line =
        !a->site.module || (!a->backtrace->python.count && !b->backtrace->python.count);
    return a->backtrace->hash == b->backtrace->hash ||
           (a->site.file && is_only_line && cg_is_same_place(&a->site, &b->site));
}

static void merge_by_line(cg_suspect_list *all) {
    uint64_t start = cg_now();
    size_t kept = 0;
    for (size_t i = 0; i < all->count; i++) {
        cg_pending_suspect one = all->suspects[i];
        one.site = cg_now() - start < TIME_FOR_LINES
                       ? cg_site_of(all->arena, one.backtrace, one.name, true)
                       : cg_rough_site_of(all->arena, one.backtrace);
        cg_pending_suspect *same = all->suspects;
        while (same < all->suspects + kept && !is_same_launch(same, &one))
            same++;
        if (same == all->suspects + kept) {
            all->suspects[kept++] = one;
            continue;
        }
        /* Where the driver dumps core, each launch is also on record from before it was made. */
        if (one.arguments != same->arguments && (one.arguments || !same->record->saw_fault))
            same->arguments = 0;
        same->has_other_paths |= same->backtrace->hash != one.backtrace->hash;
        cg_release_backtrace(one.backtrace);
    }
    all->count = kept;
}

cg_suspect_list *cg_find_suspects(const cg_facts *facts, const cg_lost_contexts *lost,
                                  cg_arena *arena) {
    cg_suspect_list *all = calloc(1, sizeof *all);
    if (!all)
        return NULL;
    all->arena = arena;
    all->facts = facts;
    all->lost = lost;
    cg_load_demangler();
    add_launches_in_flight(all);
    add_recorded_launches(all);
    narrow_down(all);
    if (all->count > 1)
        merge_by_line(all);
    return all;
}

void cg_free_suspects(cg_suspect_list *all) {
    for (size_t i = 0; i < all->count; i++)
        cg_release_backtrace(all->suspects[i].backtrace);
    free(all);
}
