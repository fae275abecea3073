#include "verdict.h"

#include <dirent.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/files.h"
#include "base/settings.h"
#include "diagnose/allocator_message.h"
#include "diagnose/errors.h"
#include "findings_file.h"
#include "probe/process.h"
#include "report/deliver.h"

#define MOST_LATE_REPORTS 3

typedef struct {
    const char *run;
    const cg_job_result *job;
    bool job_failed;
    cg_findings_file lead_file; /* kept for as long as it holds the lead */
    const cg_finding *lead;
    size_t errors;
    size_t late_reports;
    bool lead_was_just_printed;
} verdict;

static bool becomes_error(const verdict *so_far, const cg_finding *note) {
    /* A time-out says nothing against a process that was still running. */
    return so_far->job_failed &&
           ((note->if_job_fails == CG_BECOMES_ERROR && !so_far->job->timed_out) ||
            cg_output_names_error(so_far->job->output, note->error_code));
}

/* The earliest error leads. Without one, the latest note that is worth a mention does. */
static bool outranks(const cg_finding *finding, const cg_finding *lead) {
    if (finding->severity == CG_NOTE && finding->if_job_fails != CG_IS_MENTIONED)
        return false;
    if (!lead || finding->severity != lead->severity)
        return !lead || finding->severity == CG_ERROR;
    int order = finding->time && lead->time ? strcmp(finding->time, lead->time) : 0;
    return finding->severity == CG_ERROR ? order < 0 : order >= 0;
}

static void weigh_file(verdict *so_far, cg_findings_file *file) {
    bool changed = false;
    bool leads = false;
    for (size_t i = 0; i < file->count; i++) {
        cg_finding *finding = file->findings[i];
        if (!cg_equal(finding->run, so_far->run))
            continue;
        bool promoted = finding->is_unreported ||
                        (finding->severity == CG_NOTE && becomes_error(so_far, finding));
        bool prints = promoted && so_far->late_reports++ < MOST_LATE_REPORTS;
        if (promoted) {
            finding->severity = CG_ERROR;
            finding->if_job_fails = CG_STAYS_QUIET;
            finding->is_unreported = false;
            cg_apply_allocator_message(so_far->job->output, finding);
            changed = true;
        }
        if (prints)
            cg_deliver_report(finding, false);
        so_far->errors += finding->severity == CG_ERROR;
        if (outranks(finding, so_far->lead)) {
            so_far->lead = finding;
            so_far->lead_was_just_printed = prints;
            leads = true;
        }
    }
    if (changed && !cg_save_findings_file(file))
        cg_complain("cannot update %s: %m", file->path);
    cg_free_findings_file(leads ? &so_far->lead_file : file);
    if (leads)
        so_far->lead_file = *file;
}

static void print_summary(const verdict *final) {
    const cg_finding *lead = final->lead;
    if (!lead || (lead->severity == CG_NOTE && !final->job_failed))
        return;
    if (!final->lead_was_just_printed || final->errors > 1 || cg_get_settings()->log)
        cg_print_reminder(lead);
    if (final->errors > 1)
        cg_complain("that was the first of %zu errors", final->errors);
}

/* PyTorch can refuse an allocation by itself, with no failing CUDA call for the shim to see. */
static bool report_unseen_refusal(const char *folder, const verdict *so_far) {
    cg_finding *finding = so_far->job_failed ? cg_finding_new() : NULL;
    bool found = finding && cg_apply_allocator_message(so_far->job->output, finding);
    if (found) {
        cg_process now = cg_probe_process();
        finding->time = now.time;
        finding->run = so_far->run;
        cg_add_note(finding, "This is from PyTorch's message alone. Its traceback shows the line.");
        char *path = cg_arena_printf(&finding->arena, "%s/run-%s.json", folder, so_far->run);
        bool saved = path && cg_make_folder(folder) &&
                     cg_save_findings_file(&(cg_findings_file){path, &finding, 1});
        cg_deliver_report(finding, !saved);
    }
    cg_finding_free(finding);
    return found;
}

bool cg_give_verdict(const char *folder, const char *run, const cg_job_result *job) {
    verdict so_far = {run, job, .job_failed = job->status || job->signal || job->timed_out};
    DIR *listing = opendir(folder);
    for (struct dirent *entry; listing && (entry = readdir(listing));) {
        char path[PATH_MAX];
        cg_findings_file file;
        snprintf(path, sizeof path, "%s/%s", folder, entry->d_name);
        /* A file that cannot be read is not this run's: the shim's are always whole. */
        if (cg_ends_with(path, ".json") && !cg_read_findings_file(path, &file))
            weigh_file(&so_far, &file);
    }
    if (listing)
        closedir(listing);
    if (so_far.errors == 0 && report_unseen_refusal(folder, &so_far))
        so_far.errors++;
    else
        print_summary(&so_far);
    cg_free_findings_file(&so_far.lead_file);
    return so_far.errors > 0;
}
