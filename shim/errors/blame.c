#include "errors/blame.h"

#include <unistd.h>

#include "core/probe/process.h"
#include "core/probe/stream_poll.h"
#include "core/stack/user_frame.h"
#include "errors/make_finding.h"
#include "errors/pytest.h"
#include "errors/suspects.h"
#include "state/control.h"

static const char *name_of(const cg_open_suspect *one) {
    return one->is_copy && one->record ? ((const cg_hook *)one->record->hook)->name : one->name;
}

static void list_suspects(const cg_lineup *all, cg_finding *finding) {
    finding->suspects = cg_arena_alloc(&finding->arena, all->count * sizeof *finding->suspects);
    for (size_t i = 0; finding->suspects && i < all->count; i++)
        finding->suspects[finding->suspect_count++] = (cg_suspect){
            name_of(&all->suspects[i]), all->count > 1 ? all->suspects[i].site : finding->site};
}

/* One rank's command line would not start the job, nor a notebook kernel's. */
static void advise_sync_mode(cg_finding *finding, const char *purpose) {
    cg_buffer command = {0};
    bool is_whole_job = !finding->has_rank && cg_put_command_line(&command, getpid()) &&
                        !cg_contains(command.data, "ipykernel") &&
                        !cg_contains(command.data, " -c ");
    cg_add_fix(finding, "To %s, run again in sync mode:", purpose);
    cg_add_fix(finding, "  cudaguard run --mode sync %s",
               is_whole_job && !command.failed ? command.data : "COMMAND");
    cg_buffer_free(&command);
}

static void explain_doubt(const cg_lineup *all, cg_finding *finding) {
    if (all->has_skipped)
        cg_add_note(finding, "Some launches were not recorded, and any of them may be the cause. "
                             "To see each, run in sync mode, without CUDAGUARD_SYNC_AFTER or "
                             "CUDAGUARD_KERNELS.");
    if (all->has_dropped)
        cg_add_note(finding, "The record of open launches overflowed. The cause may be a launch "
                             "that is not listed.");
    bool is_complete = !all->has_skipped && !all->has_dropped;
    if (is_complete && finding->certainty == CG_NOTICED)
        cg_add_note(finding,
                    "No launch or copy that cudaguard saw was still running. The fault came "
                    "from this call itself, or from work that it could not see.");
    else if (cg_current_mode() == CG_MODE_TRACE)
        advise_sync_mode(finding, "settle which launch it was");
    else if (is_complete)
        cg_add_note(finding, "These launches were running at the same time, and a fault stops "
                             "them all.");
}

static bool has_suspect_here(const cg_lineup *all) {
    for (size_t i = 0; all->lost->first && i < all->count; i++)
        if (!all->suspects[i].is_elsewhere)
            return true;
    return false;
}

static cg_finding *blame_best(cg_inquiry *inquiry, const cg_lineup *all) {
    const cg_open_suspect *best = &all->suspects[0];
    const cg_hook *hook = (const cg_hook *)best->record->hook;
    inquiry->facts.kernel = best->name;
    inquiry->facts.values = best->values;
    inquiry->facts.api = hook->name;
    inquiry->facts.driver_layer = hook->driver_layer;
    inquiry->facts.was_traced = cg_current_mode() == CG_MODE_TRACE;
    inquiry->facts.is_copy = best->is_copy;
    if (best->context && best->context->gpu != inquiry->facts.gpu.ordinal)
        inquiry->facts.gpu = cg_probe_gpu(&inquiry->driver, best->context->gpu);
    /* Its own calls will give this error too. */
    if (best->context && best->context != inquiry->context && !best->context->fault &&
        !has_suspect_here(all)) {
        best->context->was_reset = false;
        best->context->fault = inquiry->facts.code;
    }
    inquiry->label = cg_label_at(&inquiry->finding->arena, best->ticket);
    bool is_alone = all->count == 1 && !all->has_skipped && !all->has_dropped;
    cg_finding *finding = cg_end_inquiry(inquiry, best->trace, is_alone ? CG_EXACT : CG_LIKELY);
    if (!best->record->saw_fault)
        finding->test = cg_test_of_earlier_launch(&finding->arena, &finding->python, finding->test);
    if (best->captured_at)
        finding->capture_site = cg_site_of(&finding->arena, best->captured_at, best->name, true);
    if (best->has_other_paths)
        cg_add_note(finding, "This line was reached through several callers. The stacks show the "
                             "latest, which may not be the one that failed.");
    if (!is_alone)
        list_suspects(all, finding);
    else if (inquiry->facts.was_traced && best->kernel &&
             cg_signature_of((cg_kernel *)best->kernel))
        advise_sync_mode(finding, "see the value");
    return finding;
}

static cg_finding *blame_nobody(cg_inquiry *inquiry) {
    return cg_end_inquiry(inquiry, inquiry->trace, CG_NOTICED);
}

static bool has_error(const cg_driver *driver, void *context, int code) {
    if (!CG_DRIVER_OK(driver, cuCtxSetCurrent, context))
        return true;
    int status = cg_wait_for_stream(driver, CG_STREAM_LEGACY, 0);
    driver->cuCtxSetCurrent(NULL);
    return status == code || status == CG_WAIT_IMPOSSIBLE;
}

/* A driver may let one context's fault stop the others too, so each is asked. */
static void find_lost_contexts(const cg_inquiry *inquiry, cg_lost_contexts *lost) {
    for (size_t i = 0; i < CG_MOST_CONTEXTS; i++) {
        const cg_context *one = &cg_contexts[i];
        void *handle = one->handle;
        bool is_cleared = one->fault && (inquiry->has_outlived_faults || !inquiry->context);
        lost->has[i] =
            one == inquiry->context ||
            (!is_cleared && (!handle || has_error(&inquiry->driver, handle, inquiry->facts.code)));
    }
}

cg_finding *cg_blame(cg_inquiry *inquiry) {
    cg_lost_contexts lost = {inquiry->context};
    find_lost_contexts(inquiry, &lost);
    cg_lineup *all = cg_line_up(&inquiry->facts, &lost, &inquiry->finding->arena);
    if (!all)
        return blame_nobody(inquiry);
    bool has_suspect = all->count > 0 && all->suspects[0].trace;
    cg_finding *finding = has_suspect ? blame_best(inquiry, all) : blame_nobody(inquiry);
    all->has_dropped |= !has_suspect && all->count > 0;
    if (all->count != 1 || all->has_skipped || all->has_dropped)
        explain_doubt(all, finding);
    cg_free_lineup(all);
    return finding;
}
