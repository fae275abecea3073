#include "job/summary.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/base/files.h"
#include "core/base/settings.h"
#include "core/report/deliver.h"
#include "formats/formats.h"
#include "job/crash.h"

static void print_to_stderr(cg_buffer *text) {
    cg_write_stderr(text);
    cg_buffer_free(text);
}

void cg_begin_summary(const cg_job_result *job) {
    if (job->output.line_is_open)
        cg_write_all(STDERR_FILENO, "\n", 1);
    if (job->output.lost_bytes)
        cg_print_error("warning: %" PRIu64 " byte%s of the job's output could not be written: %s",
                       job->output.lost_bytes, cg_plural(job->output.lost_bytes),
                       strerror(job->output.loss_errno));
    if (job->timed_out)
        cg_print_error("the job was stopped: it ran past --timeout");
}

static void print_errors(const cg_summary *summary, const cg_text_style *style) {
    size_t errors = cg_count_errors(&summary->merged);
    cg_buffer text = {0};
    if (!summary->root_was_just_printed || errors > 1 || cg_get_settings()->log) {
        cg_write_brief(&text, summary->merged.items[0], style);
        cg_write_suspects(&text, summary->merged.items[0], style);
    }
    /* A process's own report was printed before its dump was read. */
    if (!summary->root_was_just_printed)
        cg_write_device_thread(&text, summary->merged.items[0], style);
    cg_write_effects(&text, &summary->merged, style);
    print_to_stderr(&text);
    if (errors > 1)
        cg_print_error("that was the first of %zu errors", errors);
}

static void print_mention(const cg_finding *note, const cg_job_result *job) {
    if (cg_job_failed(job))
        cg_print_reminder(note);
    else
        cg_print_error(
            "note[%s]: CUDA failed to start, so a process of this job ran without a GPU: %s",
            cg_cause_name_of(note), note->headline);
}

/* Held errors that the job has handled are not shown. */
static cg_findings choose_shown(const cg_summary *summary) {
    cg_findings shown = {0};
    bool has_error = cg_count_errors(&summary->merged) > 0;
    if (summary->mention)
        cg_append_findings(&shown, &summary->mention, 1);
    for (size_t i = 0; i < summary->merged.count; i++) {
        cg_finding *one = summary->merged.items[i];
        if (one->severity == CG_ERROR || one->is_effect ||
            (!has_error && one->cause == CG_CAUSE_JOB_STOPPED))
            cg_append_findings(&shown, &one, 1);
    }
    return shown;
}

/* There is no note of a command that had not started CUDA, or that had an error as well. */
static void print_crash(const cg_findings *shown, const cg_job_result *job) {
    for (size_t i = 0; i < shown->count; i++)
        if (cg_has_evidence(shown->items[i], "signal") ||
            (job->signal == SIGABRT && cg_has_evidence(shown->items[i], "core_dump")))
            return;
    if (cg_job_crash(job))
        cg_print_error("the job crashed with %s", cg_job_crash(job));
}

static void print_count(const cg_summary *summary, const cg_job_result *job) {
    const cg_settings *settings = cg_get_settings();
    bool has_error = cg_count_errors(&summary->merged) > 0 || summary->error_is_missing;
    bool never_started = job->status == CG_EXIT_NOT_FOUND || job->status == CG_EXIT_NOT_EXECUTABLE;
    char processes[48] = "";
    if (summary->processes > 1)
        snprintf(processes, sizeof processes, " in %zu processes", summary->processes);
    if (summary->launches)
        cg_print_error("watched %" PRIu64 " launch%s%s%s", summary->launches,
                       summary->launches == 1 ? "" : "es", processes,
                       has_error || summary->mention || summary->abort_may_be_fault
                           ? ""
                           : ", and found no CUDA error");
    else if (!summary->knows_launches || !settings->journal || never_started)
        return;
    else if (has_error || summary->mention)
        cg_print_error("watched no launches");
    else if (settings->mode == CG_MODE_OFF)
        cg_print_error("warning: watched no launches, because the mode is off");
    else if (settings->kernels || settings->sync_after_launches || settings->sync_after_time)
        cg_print_error("warning: watched no launches. Check --kernels and --sync-after.");
    else if (summary->saw_cuda_start)
        cg_print_error("warning: watched no launches, although the job started CUDA");
    else
        cg_print_error(
            "warning: watched no launches. The job used no GPU, or used it where "
            "LD_PRELOAD does not reach: in a container, under sudo, or on another host.");
}

void cg_print_summary(const cg_summary *summary, const cg_job_result *job) {
    cg_text_style style = {cg_wants_colour(STDERR_FILENO), cg_get_settings()->start_folder};
    cg_findings shown = choose_shown(summary);
    /* First, so that the summary stays at the end. */
    cg_annotate_github(&shown);
    if (cg_count_errors(&shown))
        print_errors(summary, &style);
    else if (summary->mention)
        print_mention(summary->mention, job);
    for (size_t i = 0; i < shown.count && i < CG_MAX_SHOWN; i++) {
        cg_buffer text = {0};
        if (shown.items[i]->cause == CG_CAUSE_JOB_STOPPED && !shown.items[i]->is_effect)
            cg_write_full_finding(&text, &shown, i, &style);
        print_to_stderr(&text);
    }
    if (summary->error_is_missing)
        cg_print_error(
            "a process had an error that is missing from this summary: its findings file "
            "was not written, or is gone. Its report is in the job's output or the log.");
    print_crash(&shown, job);
    free((void *)shown.items);
    print_count(summary, job);
}
