#include "job/held_errors.h"

#include "core/base/files.h"
#include "core/pytorch/allocator_message.h"
#include "job/caught_oom.h"

static bool is_named_in_output(const cg_held_errors *held, const cg_finding *note) {
    for (size_t i = 0; i < held->in_output->count; i++) {
        const cg_finding *named = held->in_output->items[i];
        if (named->severity == CG_ERROR &&
            (named->error_code == note->error_code || named->cause == note->cause))
            return true;
    }
    return false;
}

static bool becomes_error(const cg_held_errors *held, const cg_finding *note) {
    /* A time-out does not show that a process which was still running has failed. */
    return cg_job_failed(held->job) &&
           ((note->if_job_fails == CG_BECOMES_ERROR && !held->job->timed_out) ||
            is_named_in_output(held, note));
}

static cg_oom_outcome oom_outcome(const cg_held_errors *held, const cg_finding *finding) {
    if (cg_family_of(finding->cause) != CG_FAMILY_MEMORY)
        return CG_OOM_UNCAUGHT;
    /* A nested `run` has decided already, from the output of its own job alone. */
    if (finding->if_job_fails == CG_IS_MENTIONED && !cg_equal(finding->run, held->run_id))
        return CG_OOM_CAUGHT;
    return cg_judge_oom(held->job, finding, cg_is_command(held->job, finding->host, finding->pid));
}

static void keep_as_note(cg_finding *finding) {
    /* It was the last GPU work before the failure, so it is still worth a mention. */
    if (finding->is_unreported || finding->if_job_fails == CG_BECOMES_ERROR)
        finding->if_job_fails = CG_IS_MENTIONED;
    finding->severity = CG_NOTE;
}

static void promote(cg_held_errors *held, cg_finding *finding) {
    finding->severity = CG_ERROR;
    finding->if_job_fails = CG_STAYS_QUIET;
    cg_apply_allocator_message(held->job->output.tail, finding);
    cg_append_findings(&held->promoted, &finding, 1);
}

void cg_resolve_held_errors(cg_held_errors *held, cg_findings_file *file) {
    bool changed = false;
    for (size_t i = 0; i < file->count; i++) {
        cg_finding *finding = file->findings[i];
        if (!finding->is_unreported &&
            !(finding->severity == CG_NOTE && becomes_error(held, finding)))
            continue;
        cg_oom_outcome outcome = oom_outcome(held, finding);
        if (outcome == CG_OOM_CAUGHT)
            keep_as_note(finding);
        else
            promote(held, finding);
        if (outcome == CG_OOM_UNKNOWN)
            cg_add_note(finding, "The job's output has no traceback of this process, so the script "
                                 "may have handled this error, and failed for another reason.");
        held->oom_was_caught |= outcome == CG_OOM_CAUGHT;
        finding->is_unreported = false;
        changed = true;
    }
    if (changed && !cg_save_findings_file(file))
        cg_print_error("cannot update %s: %m", file->path);
}
