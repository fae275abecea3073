#include "verdict.h"

#include <dirent.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/files.h"
#include "base/settings.h"
#include "diagnose/allocator_message.h"
#include "findings_file.h"
#include "log/conclude.h"
#include "machine/complete.h"
#include "probe/process.h"
#include "report/deliver.h"

#define MOST_LATE_REPORTS 3

typedef struct {
    const char *run;
    const cg_job_result *job;
    bool job_failed;
    cg_findings in_output;
    cg_findings_file lead_file; /* kept for as long as it holds the lead */
    const cg_finding *lead;
    size_t errors;
    size_t late_reports;
    bool lead_was_just_printed;
} verdict;

static bool output_names(const verdict *so_far, const cg_finding *note) {
    for (size_t i = 0; i < so_far->in_output.count; i++) {
        const cg_finding *named = so_far->in_output.items[i];
        if (named->severity == CG_ERROR &&
            (named->error_code == note->error_code || cg_equal(named->cause, note->cause)))
            return true;
    }
    return false;
}

static bool is_failed_start(const cg_finding *note) {
    return (cg_starts_with(note->cause, "driver.") || cg_starts_with(note->cause, "device.")) &&
           !cg_equal(note->cause, "device.ordinal");
}

static bool becomes_error(const verdict *so_far, const cg_finding *note) {
    /* A time-out says nothing against a process that was still running. */
    return so_far->job_failed &&
           ((note->if_job_fails == CG_BECOMES_ERROR && !so_far->job->timed_out) ||
            output_names(so_far, note));
}

/* The earliest error leads. Without one, the latest note that is worth a mention does. */
static bool outranks(const verdict *so_far, const cg_finding *finding) {
    const cg_finding *lead = so_far->lead;
    bool is_worth_mention =
        so_far->job_failed ? finding->if_job_fails == CG_IS_MENTIONED : is_failed_start(finding);
    if (finding->severity == CG_NOTE && !is_worth_mention)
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
        if (outranks(so_far, finding)) {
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
    if (!lead)
        return;
    if (lead->severity == CG_NOTE && !final->job_failed) {
        cg_complain(
            "note[%s]: CUDA failed to start, so a process of this job ran without a GPU: %s",
            lead->cause, lead->headline);
        return;
    }
    if (!final->lead_was_just_printed || final->errors > 1 || cg_get_settings()->log)
        cg_print_reminder(lead);
    if (final->errors > 1)
        cg_complain("that was the first of %zu errors", final->errors);
}

/* Many failures never reach a hook: a build, an import, a static runtime with no driver. Returns
 * how many errors the output showed. */
static size_t report_from_output(const char *folder, verdict *so_far) {
    cg_findings *found = &so_far->in_output;
    size_t errors = cg_count_errors(found);
    if (errors == 0)
        return 0;
    cg_process now = cg_probe_process();
    for (size_t i = 0; i < errors; i++) { /* errors come first */
        found->items[i]->time = now.time;
        found->items[i]->run = so_far->run;
        cg_complete_finding(found->items[i], so_far->job->command, so_far->job->output);
    }
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/run-%s.json", folder, so_far->run);
    bool saved = cg_make_folder(folder) &&
                 cg_save_findings_file(&(cg_findings_file){path, found->items, errors});
    for (size_t i = 0; i < errors && i < MOST_LATE_REPORTS; i++)
        cg_deliver_report(found->items[i], !saved);
    return errors;
}

/* The output of a job that ended well is not judged, but for this. */
static const cg_finding *failed_start_in_output(const verdict *so_far) {
    cg_finding *first = so_far->in_output.count ? so_far->in_output.items[0] : NULL;
    if (!first || first->severity != CG_ERROR || !is_failed_start(first))
        return NULL;
    first->severity = CG_NOTE;
    cg_complete_finding(first, so_far->job->command, so_far->job->output);
    return first;
}

bool cg_give_verdict(const char *folder, const char *run, const cg_job_result *job) {
    verdict so_far = {run, job, .job_failed = job->status || job->signal || job->timed_out};
    /* Where the shim's files could not be written, its reports are in the output already. */
    if (!cg_contains(job->output, "cudaguard: cannot write to CUDAGUARD_OUT"))
        cg_explain_text(job->output, &so_far.in_output);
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
    size_t unseen = so_far.errors || !so_far.job_failed ? 0 : report_from_output(folder, &so_far);
    if (!so_far.job_failed && !so_far.lead)
        so_far.lead = failed_start_in_output(&so_far);
    if (!unseen)
        print_summary(&so_far);
    cg_free_findings(&so_far.in_output);
    cg_free_findings_file(&so_far.lead_file);
    return so_far.errors + unseen > 0;
}
