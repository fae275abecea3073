#include "job/nested_run.h"

#include <stdio.h>

#include "core/base/files.h"

static void name_outer_file(const cg_run_context *run, const char *inner, char path[PATH_MAX]) {
    snprintf(path, PATH_MAX, "%s/%s", run->outer_folder, cg_base_name(inner));
}

/* Failures are silent: the variables may be those of a `run` that has ended, as under tmux. */
void cg_pass_on_findings(const cg_run_context *run, const cg_findings_file *file) {
    if (!run->outer_id || cg_equal(run->folder, run->outer_folder))
        return;
    char path[PATH_MAX];
    name_outer_file(run, file->path, path);
    cg_save_findings_file(&(cg_findings_file){path, file->findings, file->count});
}

static bool write_summary(const char *path, const cg_journal *summary) {
    char partial[PATH_MAX];
    return cg_name_partial_file(path, partial) &&
           cg_replace_private_file(path, partial, (const char *)summary, CG_JOURNAL_SUMMARY_SIZE);
}

void cg_pass_on_launch_count(const cg_run_context *run, const cg_journal_copy *journal,
                             bool error_is_missing) {
    if (!run->outer_id || journal->is_live)
        return;
    const cg_journal *header = journal->view.header;
    cg_journal summary = {.magic = CG_JOURNAL_MAGIC,
                          .has_error = error_is_missing && header->has_error,
                          .has_exited = true,
                          .pid = header->pid,
                          .rank = header->rank,
                          .launches_at_exit = cg_count_launches(journal->view)};
    memcpy(summary.host, header->host, sizeof summary.host);
    snprintf(summary.run, sizeof summary.run, "%s", run->outer_id);
    char path[PATH_MAX];
    name_outer_file(run, journal->path, path);
    /* The outer `run` also looks where journals are kept, should its folder be gone. */
    if (!write_summary(path, &summary))
        write_summary(journal->path, &summary);
}
