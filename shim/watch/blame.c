#include "watch/blame.h"

#include <unistd.h>

#include "probe/process.h"
#include "stack/site.h"
#include "watch/control.h"
#include "watch/lineup.h"
#include "watch/pytest.h"

static void list_suspects(const cg_lineup *all, cg_finding *finding) {
    finding->suspects = cg_arena_alloc(&finding->arena, all->count * sizeof *finding->suspects);
    for (size_t i = 0; finding->suspects && i < all->count; i++)
        finding->suspects[finding->suspect_count++] = (cg_suspect){
            all->suspects[i].name, all->count > 1 ? all->suspects[i].site : finding->site};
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
        cg_add_note(finding, "No launch that cudaguard saw was still running. The fault came from "
                             "an earlier copy, or from a launch that it could not see.");
    else if (cg_current_mode() == CG_MODE_TRACE)
        advise_sync_mode(finding, "settle which launch it was");
    else if (is_complete)
        cg_add_note(finding, "These launches were running at the same time, and a fault stops "
                             "them all.");
}

static cg_finding *blame_best(cg_inquiry *inquiry, const cg_lineup *all, void *own_context) {
    const cg_open_suspect *best = &all->suspects[0];
    const cg_hook *hook = (const cg_hook *)best->record->hook;
    inquiry->facts.kernel = best->name;
    inquiry->facts.values = best->values;
    inquiry->facts.api = hook->name;
    inquiry->facts.driver_layer = hook->driver_layer;
    inquiry->facts.was_traced = cg_current_mode() == CG_MODE_TRACE;
    if (best->context && best->context != own_context)
        inquiry->facts.gpu = (cg_gpu){0};
    best->trace->label = cg_label_at(&best->trace->arena, best->ticket);
    bool is_alone = all->count == 1 && !all->has_skipped && !all->has_dropped;
    inquiry->finding->certainty = is_alone ? CG_EXACT : CG_LIKELY;
    cg_finding *finding = cg_end_inquiry(inquiry, best->trace);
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
    cg_trace *here = cg_trace_here();
    inquiry->finding->certainty = CG_NOTICED;
    cg_finding *finding = cg_end_inquiry(inquiry, here);
    cg_release_trace(here);
    return finding;
}

cg_finding *cg_blame(cg_inquiry *inquiry, void *context, bool is_in_context) {
    cg_lineup *all =
        cg_line_up(&inquiry->facts, is_in_context ? context : NULL, &inquiry->finding->arena);
    if (!all)
        return blame_nobody(inquiry);
    bool has_suspect = all->count > 0 && all->suspects[0].trace;
    cg_finding *finding = has_suspect ? blame_best(inquiry, all, context) : blame_nobody(inquiry);
    all->has_dropped |= !has_suspect && all->count > 0;
    if (all->count != 1 || all->has_skipped || all->has_dropped)
        explain_doubt(all, finding);
    cg_free_lineup(all);
    return finding;
}
