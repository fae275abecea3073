#include "errors/blame.h"

#include <unistd.h>

#include "core/diagnose/bad_pointers.h"
#include "core/probe/process.h"
#include "core/probe/stream_poll.h"
#include "core/pytorch/assertions.h"
#include "core/pytorch/modules.h"
#include "core/stack/user_frame.h"
#include "errors/forward_site.h"
#include "errors/launch_arguments.h"
#include "errors/make_finding.h"
#include "errors/pytest.h"
#include "errors/suspects.h"
#include "state/control.h"
#include "state/start.h"

static const char *name_of(const cg_pending_suspect *one) {
    return one->is_copy && one->record ? ((const cg_hook *)one->record->hook)->name : one->name;
}

static void list_suspects(const cg_suspect_list *all, cg_finding *finding) {
    finding->suspects = cg_arena_alloc(&finding->arena, all->count * sizeof *finding->suspects);
    for (size_t i = 0; finding->suspects && i < all->count; i++)
        finding->suspects[finding->suspect_count++] = (cg_suspect){
            name_of(&all->suspects[i]), all->count > 1 ? all->suspects[i].site : finding->site};
}

/* One rank's command line would not start the job, nor a notebook kernel's. */
static const char *command_of_job(cg_failure *failure) {
    cg_buffer command = {0};
    bool is_whole_job = failure->process.rank < 0 && cg_put_command_line(&command, getpid()) &&
                        !cg_contains(command.data, "ipykernel") &&
                        !cg_contains(command.data, " -c ") && !command.failed;
    const char *copy = is_whole_job ? cg_arena_copy(&failure->finding->arena, command.data) : NULL;
    cg_buffer_free(&command);
    return copy ? copy : "COMMAND";
}

static void advise_sync_mode(const cg_facts *facts, cg_finding *finding, const char *purpose) {
    cg_add_fix(finding, "To %s, run again in sync mode:", purpose);
    if (cg_was_imported)
        cg_add_fix(finding, "  cudaguard.set_mode(\"sync\")");
    else
        cg_add_fix(finding, "  cudaguard run --mode sync %s", facts->command);
}

static void explain_uncertainty(const cg_suspect_list *all, cg_finding *finding) {
    if (all->has_skipped)
        cg_add_note(finding, "Some launches were not recorded, and any of them may be the cause. "
                             "To see each, run in sync mode, without CUDAGUARD_SYNC_AFTER or "
                             "CUDAGUARD_KERNELS.");
    if (all->has_dropped)
        cg_add_note(finding, "The record of open launches overflowed. The cause may be a launch "
                             "that is not listed.");
    if (all->has_unseen)
        cg_add_note(finding,
                    "CUDA was loaded before `import cudaguard`, so the cause may be a launch that "
                    "cudaguard could not see. Put that import first, and start Python again.");
    bool is_complete = !all->has_skipped && !all->has_dropped && !all->has_unseen;
    if (is_complete && finding->certainty == CG_NOTICED)
        cg_add_note(finding,
                    "No launch or copy that cudaguard saw was still running. The fault came "
                    "from this call itself, or from work that it could not see.");
    else if (cg_current_mode() == CG_MODE_TRACE)
        advise_sync_mode(all->facts, finding, "settle which launch it was");
    else if (is_complete)
        cg_add_note(finding, "These launches were running at the same time, and a fault stops "
                             "them all.");
}

static bool has_suspect_here(const cg_suspect_list *all) {
    for (size_t i = 0; all->lost->first && i < all->count; i++)
        if (!all->suspects[i].is_elsewhere)
            return true;
    return false;
}

static cg_finding *blame_best(cg_failure *failure, const cg_suspect_list *all) {
    const cg_pending_suspect *best = &all->suspects[0];
    const cg_hook *hook = (const cg_hook *)best->record->hook;
    failure->facts.kernel = best->name;
    failure->facts.values = best->values;
    failure->facts.mangled_kernel = best->kernel ? best->kernel->name : NULL;
    failure->facts.uses_pytorch = cg_pytorch_is_loaded();
    failure->facts.api = hook->name;
    failure->facts.driver_layer = hook->driver_layer;
    failure->facts.was_traced = cg_current_mode() == CG_MODE_TRACE;
    failure->facts.is_copy = best->is_copy;
    if (best->context && best->context->gpu != failure->facts.gpu.ordinal)
        failure->facts.gpu = cg_probe_gpu(&failure->driver, best->context->gpu);
    /* Its own calls will give this error too. */
    if (best->context && best->context != failure->context && !best->context->fault &&
        !has_suspect_here(all)) {
        best->context->was_reset = false;
        best->context->fault = failure->facts.code;
    }
    if (cg_is_memory_fault(failure->facts.code))
        cg_judge_arguments(failure, best->arguments, best->backtrace);
    failure->label = cg_label_at(&failure->finding->arena, best->sequence);
    bool is_alone = all->count == 1 && !all->has_skipped && !all->has_dropped;
    /* Otherwise the thread has moved on, and its frames describe some other step. */
    bool is_running = is_alone && best->record->saw_fault && failure->is_in_launch;
    if (is_running && failure->may_take_gil)
        failure->facts.model =
            cg_look_at_model(&failure->finding->arena, failure->thread, &failure->facts.values);
    failure->facts.cause_by_stack = cg_cause_by_stack(best->name, best->backtrace);
    is_alone &= !all->has_unseen;
    cg_finding *finding =
        cg_make_finding(failure, best->backtrace, is_alone ? CG_EXACT : CG_LIKELY);
    if (is_running && failure->has_node)
        cg_find_forward_site(failure->node, finding);
    if (!best->record->saw_fault)
        finding->test = cg_test_of_earlier_launch(&finding->arena, &finding->python, finding->test);
    if (best->captured_at)
        finding->capture_site = cg_site_of(&finding->arena, best->captured_at, best->name, true);
    if (best->has_other_paths)
        cg_add_note(finding, "This line was reached through several callers. The stacks show the "
                             "latest, which may not be the one that failed.");
    if (!is_alone)
        list_suspects(all, finding);
    else if (failure->facts.was_traced && best->kernel &&
             cg_signature_of((cg_kernel *)best->kernel))
        advise_sync_mode(all->facts, finding, "see the value");
    else if (failure->facts.was_traced && best->kernel && cg_is_memory_fault(failure->facts.code) &&
             finding->certainty == CG_EXACT)
        advise_sync_mode(all->facts, finding, "have the kernel's pointers checked");
    return finding;
}

static cg_finding *blame_no_launch(cg_failure *failure) {
    return cg_make_finding(failure, failure->backtrace, CG_NOTICED);
}

static bool has_error(const cg_driver *driver, void *context, int code) {
    if (!CG_DRIVER_OK(driver, cuCtxSetCurrent, context))
        return true;
    int status = cg_wait_for_stream(driver, CU_STREAM_LEGACY, 0);
    driver->cuCtxSetCurrent(NULL);
    return status == code || status == CG_WAIT_IMPOSSIBLE;
}

/* A driver may let one context's fault stop the others too, so each is asked. */
static void find_lost_contexts(const cg_failure *failure, cg_lost_contexts *lost) {
    for (size_t i = 0; i < CG_MAX_CONTEXTS; i++) {
        const cg_context *one = &cg_contexts[i];
        void *handle = one->handle;
        bool is_cleared = one->fault && (failure->has_survived_faults || !failure->context);
        lost->has[i] =
            one == failure->context ||
            (!is_cleared && (!handle || has_error(&failure->driver, handle, failure->facts.code)));
    }
}

/* The driver prints every context's assertions to one stream, and does not say whose each is. */
static bool may_be_anothers_assertion(const cg_failure *failure, const cg_lost_contexts *lost) {
    for (size_t i = 0; failure->facts.assertion.has_others && i < CG_MAX_CONTEXTS; i++) {
        const cg_context *one = &cg_contexts[i];
        if (one != failure->context && one->handle && (lost->has[i] || one->fault))
            return true;
    }
    return false;
}

cg_finding *cg_blame(cg_failure *failure) {
    failure->facts.command = command_of_job(failure);
    cg_lost_contexts lost = {failure->context};
    find_lost_contexts(failure, &lost);
    if (may_be_anothers_assertion(failure, &lost))
        failure->facts.assertion = (cg_assertion){0};
    cg_suspect_list *all = cg_find_suspects(&failure->facts, &lost, &failure->finding->arena);
    if (!all)
        return blame_no_launch(failure);
    /* The assertion's text or a bad value points at a launch, whatever else was running. */
    bool has_evidence = all->count > 0 && (all->suspects[0].fit == CG_NAMED ||
                                           all->suspects[0].values.state == CG_VALUES_BAD);
    all->has_unseen = cg_may_miss_launches() && !has_evidence;
    bool has_suspect = all->count > 0 && all->suspects[0].backtrace;
    cg_finding *finding = has_suspect ? blame_best(failure, all) : blame_no_launch(failure);
    all->has_dropped |= !has_suspect && all->count > 0;
    if (all->count != 1 || all->has_skipped || all->has_dropped || all->has_unseen)
        explain_uncertainty(all, finding);
    cg_free_suspects(all);
    return finding;
}
