#include "job/outcome.h"

#include <limits.h>
#include <stdlib.h>

#include "core/base/files.h"
#include "core/base/settings.h"
#include "core/probe/process.h"
#include "core/pytorch/allocator_message.h"
#include "core/report/deliver.h"
#include "findings/folder.h"
#include "findings/hangs.h"
#include "findings/merge.h"
#include "findings/peer_errors.h"
#include "job/caught_oom.h"
#include "job/crash.h"
#include "job/nested_run.h"
#include "job/summary.h"
#include "log/conclude.h"
#include "machine/complete.h"

#define MAX_LATE_REPORTS 3
#define CANNOT_WRITE                                                            \
    "cudaguard: cannot write to CUDAGUARD_OUT=" /* from the shim, with an error \
                                                 */

typedef struct {
    const cg_run_context *run;
    const cg_job_result *job;
    cg_stored stored;
    cg_findings in_output;
    cg_hangs from_journals;
    cg_findings peer_errors;
    bool oom_was_caught;
    size_t ended_without_exit; /* processes */

    /* These borrow from those above. */
    cg_findings own;       /* what `run` itself has found */
    cg_findings unprinted; /* errors that the job did not print */
    cg_summary summary;
} job_outcome;

static bool output_names(const job_outcome *so_far, const cg_finding *note) {
    for (size_t i = 0; i < so_far->in_output.count; i++) {
        const cg_finding *named = so_far->in_output.items[i];
        if (named->severity == CG_ERROR &&
            (named->error_code == note->error_code || named->cause == note->cause))
            return true;
    }
    return false;
}

static bool is_failed_start(const cg_finding *note) {
    return (cg_family_of(note->cause) == CG_FAMILY_DRIVER ||
            cg_family_of(note->cause) == CG_FAMILY_DEVICE) &&
           note->cause != CG_CAUSE_DEVICE_ORDINAL;
}

static bool becomes_error(const job_outcome *so_far, const cg_finding *note) {
    /* A time-out says nothing against a process that was still running. */
    return cg_job_failed(so_far->job) &&
           ((note->if_job_fails == CG_BECOMES_ERROR && !so_far->job->timed_out) ||
            output_names(so_far, note));
}

static bool is_command(const cg_job_result *job, const char *host, int pid) {
    return pid == job->pid && cg_equal(host, cg_probe_process().host);
}

static cg_oom_outcome judge_oom(const job_outcome *so_far, const cg_finding *finding) {
    if (cg_family_of(finding->cause) != CG_FAMILY_MEMORY)
        return CG_OOM_UNCAUGHT;
    /* A nested `run` has judged it already, with only its own job's output to go by. */
    if (finding->if_job_fails == CG_IS_MENTIONED && !cg_equal(finding->run, so_far->run->id))
        return CG_OOM_CAUGHT;
    return cg_judge_oom(so_far->job, finding, is_command(so_far->job, finding->host, finding->pid));
}

static void keep_as_note(cg_finding *finding) {
    /* It was the last GPU work before the failure, so it is still worth a mention. */
    if (finding->is_unreported || finding->if_job_fails == CG_BECOMES_ERROR)
        finding->if_job_fails = CG_IS_MENTIONED;
    finding->severity = CG_NOTE;
}

static void make_error(job_outcome *so_far, cg_finding *finding) {
    finding->severity = CG_ERROR;
    finding->if_job_fails = CG_STAYS_QUIET;
    cg_apply_allocator_message(so_far->job->output.tail, finding);
    cg_append_findings(&so_far->unprinted, &finding, 1);
}

static void settle_held_errors(job_outcome *so_far, cg_findings_file *file) {
    bool changed = false;
    for (size_t i = 0; i < file->count; i++) {
        cg_finding *finding = file->findings[i];
        if (!finding->is_unreported &&
            !(finding->severity == CG_NOTE && becomes_error(so_far, finding)))
            continue;
        cg_oom_outcome outcome = judge_oom(so_far, finding);
        if (outcome == CG_OOM_CAUGHT)
            keep_as_note(finding);
        else
            make_error(so_far, finding);
        if (outcome == CG_OOM_UNKNOWN)
            cg_add_note(finding, "The job's output has no traceback of this process, so the script "
                                 "may have handled this error, and failed for another reason.");
        so_far->oom_was_caught |= outcome == CG_OOM_CAUGHT;
        finding->is_unreported = false;
        changed = true;
    }
    if (changed && !cg_save_findings_file(file))
        cg_print_error("cannot update %s: %m", file->path);
}

static bool has_error_of(const cg_findings *findings, const cg_journal *journal) {
    for (size_t i = 0; i < findings->count; i++)
        if (findings->items[i]->severity == CG_ERROR && findings->items[i]->pid == journal->pid &&
            cg_equal(findings->items[i]->host, journal->host))
            return true;
    return false;
}

static void count_journal(const cg_journal_copy *journal, void *context) {
    job_outcome *so_far = context;
    uint64_t launches = cg_count_launches(journal->view);
    so_far->summary.saw_cuda_start = true;
    so_far->summary.launches += launches;
    so_far->summary.processes += launches > 0;
    if (journal->original_is_truncated) {
        cg_print_error(
            "warning: the journal of process %d was truncated. That can end a process with "
            "SIGBUS, and its launches are not counted.",
            journal->view.header->pid);
        so_far->summary.knows_launches = false;
    }
    so_far->ended_without_exit += cg_ended_without_exit(journal);
    so_far->summary.error_is_missing |=
        journal->view.header->has_error &&
        !has_error_of(&so_far->summary.merged, journal->view.header);
}

/* For a job that failed. */
static void weigh_journal(const cg_journal_copy *journal, void *context) {
    job_outcome *so_far = context;
    const cg_job_result *job = so_far->job;
    const cg_journal *header = journal->view.header;
    /* A process may answer SIGTERM with any status, or outlive the shell that was killed. */
    bool obeyed = job->told_to_stop_at && header->exit_time >= job->told_to_stop_at;
    bool outlived = journal->is_live && (job->signal || job->timed_out);
    /* A bare system call passes the hooks by, but `run` knows how its own child ended. */
    bool was_stopped = cg_ended_without_exit(journal) && is_command(job, header->host, header->pid)
                           ? job->signal || job->told_to_stop_at
                           : cg_was_stopped(journal);
    if (!was_stopped && !obeyed && !outlived)
        return;
    if (cg_find_hangs(journal, &so_far->from_journals) || !was_stopped ||
        has_error_of(&so_far->summary.merged, header))
        return;
    const char *crash = header->has_exited
                            ? NULL
                            : cg_process_crash(job, header->pid, so_far->ended_without_exit == 1);
    cg_note_stop(journal, crash, &so_far->from_journals);
}

static void adopt(job_outcome *so_far, cg_finding *finding) {
    if (!finding->time)
        finding->time = cg_arena_copy(&finding->arena, cg_probe_process().time);
    finding->run = so_far->run->id;
    cg_append_findings(&so_far->own, &finding, 1);
}

static bool has_cause(const cg_findings *findings, cg_cause_id cause) {
    for (size_t i = 0; i < findings->count; i++)
        if (findings->items[i]->cause == cause)
            return true;
    return false;
}

/* Many failures never reach a hook: a build, an import, a static runtime with no driver. */
static void judge_output(job_outcome *so_far) {
    const cg_job_result *job = so_far->job;
    size_t errors =
        cg_count_errors(&so_far->summary.merged) ? 0 : cg_count_errors(&so_far->in_output);
    bool skips_oom =
        errors && (so_far->oom_was_caught || cg_oom_was_only_printed(job->output.tail));
    for (size_t i = 0; i < errors; i++) { /* errors come first */
        if (skips_oom && cg_family_of(so_far->in_output.items[i]->cause) == CG_FAMILY_MEMORY)
            continue;
        cg_complete_finding(so_far->in_output.items[i], job->command, job->output.tail);
        adopt(so_far, so_far->in_output.items[i]);
    }
    cg_find_peer_errors(job->output.tail, &so_far->peer_errors);
    for (size_t i = 0; i < so_far->peer_errors.count; i++)
        if (!has_cause(&so_far->own, so_far->peer_errors.items[i]->cause))
            adopt(so_far, so_far->peer_errors.items[i]);
}

static bool save_own(const job_outcome *so_far) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/run-%s.json", so_far->run->folder, so_far->run->id);
    cg_findings_file file = {path, so_far->own.items, so_far->own.count};
    if (file.count == 0)
        return true;
    cg_pass_on_findings(so_far->run, &file);
    return cg_make_folder(so_far->run->folder) && cg_save_findings_file(&file);
}

static void pass_on_tally(const cg_journal_copy *journal, void *context) {
    const job_outcome *so_far = context;
    cg_pass_on_launch_count(so_far->run, journal, so_far->summary.error_is_missing);
}

/* The output of a job that ended well is not judged, but for this. */
static cg_finding *failed_start_in_output(const job_outcome *so_far) {
    cg_finding *first = so_far->in_output.count ? so_far->in_output.items[0] : NULL;
    if (!first || first->severity != CG_ERROR || !is_failed_start(first))
        return NULL;
    first->severity = CG_NOTE;
    cg_complete_finding(first, so_far->job->command, so_far->job->output.tail);
    return first;
}

/* Without an error, the latest note that is worth a mention. */
static cg_finding *choose_mention(const job_outcome *so_far) {
    const cg_findings *merged = &so_far->summary.merged;
    bool failed = cg_job_failed(so_far->job);
    cg_finding *mention = NULL;
    for (size_t i = 0; i < merged->count; i++)
        if (failed ? merged->items[i]->if_job_fails == CG_IS_MENTIONED
                   : is_failed_start(merged->items[i]))
            mention = merged->items[i];
    return mention || failed ? mention : failed_start_in_output(so_far);
}

static bool is_among(const cg_findings *findings, const cg_finding *finding) {
    for (size_t i = 0; i < findings->count; i++)
        if (findings->items[i] == finding)
            return true;
    return false;
}

/* pytest and launchers may keep a process's standard error to themselves. */
static bool was_swallowed(const job_outcome *so_far, const cg_finding *root) {
    const char *output = so_far->job->output.tail;
    char ending[128];
    snprintf(ending, sizeof ending, "More: cudaguard explain %s", cg_cause_name_of(root));
    return output && !cg_get_settings()->log && !cg_contains(output, ending);
}

static void print_late_reports(job_outcome *so_far, bool also_to_stderr) {
    const cg_findings *merged = &so_far->summary.merged;
    size_t printed = 0;
    for (size_t i = 0; i < merged->count && printed < MAX_LATE_REPORTS; i++) {
        const cg_finding *finding = merged->items[i];
        bool is_new = is_among(&so_far->own, finding) || is_among(&so_far->unprinted, finding);
        if (finding->severity != CG_ERROR ||
            !(is_new || (i == 0 && was_swallowed(so_far, finding))))
            continue;
        cg_deliver_report(finding, also_to_stderr);
        so_far->summary.root_was_just_printed = i == 0;
        printed++;
    }
}

static void read_evidence(job_outcome *so_far) {
    const cg_run_context *run = so_far->run;
    const char *output = so_far->job->output.tail;
    char complaint[PATH_MAX + sizeof CANNOT_WRITE];
    snprintf(complaint, sizeof complaint, CANNOT_WRITE "%s:", run->folder);
    so_far->summary.error_is_missing = cg_contains(output, complaint);
    /* Where the shim's files could not be written, its reports are in the output already. */
    if (!cg_contains(output, CANNOT_WRITE))
        cg_explain_text(output, &so_far->in_output);
    cg_read_stored(run->folder, run->id, &so_far->stored);
    cg_list_stored(&so_far->stored, &so_far->summary.merged);
    cg_visit_journals(run->folder, run->id, count_journal, so_far);
}

static void conclude(job_outcome *so_far) {
    const cg_run_context *run = so_far->run;
    cg_findings *merged = &so_far->summary.merged;
    read_evidence(so_far);
    for (size_t i = 0; i < so_far->stored.count; i++) {
        settle_held_errors(so_far, &so_far->stored.files[i]);
        cg_pass_on_findings(run, &so_far->stored.files[i]);
    }
    if (cg_job_failed(so_far->job))
        cg_visit_journals(run->folder, run->id, weigh_journal, so_far);
    for (size_t i = 0; i < so_far->from_journals.findings.count; i++)
        adopt(so_far, so_far->from_journals.findings.items[i]);
    if (cg_job_failed(so_far->job))
        judge_output(so_far);
    cg_append_findings(merged, so_far->own.items, so_far->own.count);
    cg_order_findings(merged);
    for (size_t i = 0; i < so_far->own.count; i++)
        cg_sort_processes(so_far->own.items[i]);
    bool saved = save_own(so_far);
    if (run->outer_id)
        cg_visit_journals(run->folder, run->id, pass_on_tally, so_far);
    cg_remove_journals(run->folder, run->id);

    so_far->summary.mention = cg_count_errors(merged) ? NULL : choose_mention(so_far);
    cg_fold_findings(merged);
    print_late_reports(so_far, !saved);
}

bool cg_report_outcome(const cg_run_context *run, const cg_job_result *job) {
    static job_outcome so_far; /* not freed, since the process is about to end */
    so_far = (job_outcome){run, job, .summary.knows_launches = run->folder != NULL};
    cg_begin_summary(job);
    if (run->folder)
        conclude(&so_far);
    cg_print_summary(&so_far.summary, job);
    return cg_count_errors(&so_far.summary.merged) > 0 || so_far.summary.error_is_missing;
}
