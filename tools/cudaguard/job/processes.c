#include "job/processes.h"

#include "core/base/clock.h"
#include "core/base/files.h"
#include "job/crash.h"

#define EXIT_WAIT (2 * CG_SECOND)

typedef struct {
    const cg_job_result *job;
    const cg_summary *summary;
    cg_hangs *found;
} stop_search;

static void count_if_live(const cg_journal_copy *journal, void *count) {
    *(size_t *)count += journal->is_live;
}

void cg_await_processes(const cg_run_context *run) {
    for (uint64_t deadline = cg_now() + EXIT_WAIT; cg_now() < deadline;) {
        size_t live = 0;
        cg_visit_journals(run->folder, run->id, count_if_live, &live);
        if (live == 0)
            return;
        cg_sleep(50 * CG_MILLISECOND);
    }
}

static bool is_error_of(const cg_finding *finding, const cg_journal *journal) {
    return finding->severity == CG_ERROR && finding->pid == journal->pid &&
           cg_equal(finding->host, journal->host);
}

static bool has_error_of(const cg_findings *findings, const cg_journal *journal) {
    for (size_t i = 0; i < findings->count; i++)
        if (is_error_of(findings->items[i], journal))
            return true;
    return false;
}

static bool has_dumped_core(const cg_findings *findings, const cg_journal *journal) {
    for (size_t i = 0; i < findings->count; i++)
        if (is_error_of(findings->items[i], journal) &&
            cg_has_evidence(findings->items[i], "core_dump"))
            return true;
    return false;
}

static void count_journal(const cg_journal_copy *journal, void *context) {
    cg_summary *summary = context;
    uint64_t launches = cg_count_launches(journal->view);
    summary->saw_cuda_start = true;
    summary->launches += launches;
    summary->processes += launches > 0;
    if (journal->original_is_truncated) {
        cg_print_error(
            "warning: the journal of process %d was truncated. That can end a process with "
            "SIGBUS, and its launches are not counted.",
            journal->view.header->pid);
        summary->knows_launches = false;
    }
    summary->ended_without_exit += cg_ended_without_exit(journal);
    summary->error_is_missing |=
        journal->view.header->has_error && !has_error_of(&summary->merged, journal->view.header);
}

void cg_count_processes(const cg_run_context *run, cg_summary *summary) {
    cg_visit_journals(run->folder, run->id, count_journal, summary);
}

static void check_for_stop(const cg_journal_copy *journal, void *context) {
    const stop_search *search = context;
    const cg_job_result *job = search->job;
    const cg_journal *header = journal->view.header;
    /* A process may answer SIGTERM with any status, or outlive the shell that was killed. */
    bool obeyed = job->told_to_stop_at && header->exit_time >= job->told_to_stop_at;
    bool outlived = journal->is_live && (job->signal || job->timed_out);
    /* A bare system call bypasses the hooks, but `run` knows how its own child ended. */
    bool was_stopped =
        cg_ended_without_exit(journal) && cg_is_command(job, header->host, header->pid)
            ? job->signal || job->told_to_stop_at
            : cg_was_stopped(journal);
    if (!was_stopped && !obeyed && !outlived)
        return;
    /* While the driver writes a dump, the kernel looks stuck. */
    if (has_dumped_core(&search->summary->merged, header))
        return;
    if (cg_find_hangs(journal, search->found) || !was_stopped ||
        has_error_of(&search->summary->merged, header))
        return;
    const char *crash =
        header->has_exited
            ? NULL
            : cg_process_crash(job, header->pid, search->summary->ended_without_exit == 1);
    cg_note_stop(journal, crash, search->found);
}

void cg_find_stopped_processes(const cg_run_context *run, const cg_job_result *job,
                               const cg_summary *summary, cg_hangs *found) {
    cg_visit_journals(run->folder, run->id, check_for_stop, &(stop_search){job, summary, found});
}
