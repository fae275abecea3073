#include "job/core_dumps.h"

#include <stdlib.h>

#include "core/diagnose/errors.h"
#include "dumps/dump_finding.h"
#include "job/core_settings.h"

typedef struct {
    char *path;
    char *host; /* the driver may have shortened it */
    int pid;
    bool was_read;
} dump_file;

typedef struct {
    const cg_run_context *run;
    cg_stored *stored;
    cg_core_dumps *dumps;
    cg_arena arena;
    dump_file *files;
    size_t count;
} dump_search;

/* The name is the prefix, the host, a dash and the pid. */
static void list_dump(const char *path, void *context) {
    dump_search *search = context;
    if (!cg_starts_with(cg_base_name(path), search->run->dump_prefix))
        return;
    const char *host = cg_base_name(path) + strlen(search->run->dump_prefix);
    const char *dash = strrchr(host, '-');
    dump_file file = {cg_arena_copy(&search->arena, path),
                      cg_arena_copy_part(&search->arena, host, dash ? (size_t)(dash - host) : 0),
                      (int)strtol(dash ? dash + 1 : host, NULL, 10)};
    dump_file *grown =
        file.path && file.host ? realloc(search->files, (search->count + 1) * sizeof *grown) : NULL;
    if (!grown) {
        cg_print_error("%s: memory ran out", path);
        return;
    }
    search->files = grown;
    search->files[search->count++] = file;
}

static bool is_from(const dump_file *file, const char *host, int pid) {
    return file->pid == pid && cg_starts_with(host, file->host);
}

/* Returns the place of the process's own last finding of a device fault, or NULL. */
static cg_finding **find_reported(const dump_search *search, const dump_file *dump,
                                  const cg_findings_file **holder) {
    for (size_t i = 0; i < search->stored->count; i++) {
        *holder = &search->stored->files[i];
        for (size_t j = (*holder)->count; j-- > 0;) {
            cg_finding **one = &(*holder)->findings[j];
            if ((*one)->severity == CG_ERROR && cg_is_sticky((*one)->error_code) &&
                is_from(dump, (*one)->host, (*one)->pid))
                return one;
        }
    }
    return NULL;
}

static void set_origin(const dump_search *search, const dump_file *file,
                       const cg_journal_copy *journal, cg_finding *finding) {
    cg_set_process(finding, journal ? cg_journal_process(journal->view.header)
                                    : (cg_process_id){file->host, file->pid});
    finding->host = cg_arena_copy(&finding->arena, finding->host);
    finding->run = search->run->id;
    cg_set_dump_time(file->path, finding);
}

/* The dump knows the kernel, which the process may only have guessed. But only the process has an
 * assertion's text and value. */
static bool knows_better(const cg_finding *from_dump, const cg_finding *reported) {
    if (reported->kernel && from_dump->kernel && !cg_equal(reported->kernel, from_dump->kernel))
        return true;
    return from_dump->certainty == CG_EXACT && reported->certainty != CG_EXACT &&
           reported->error_code != CUDA_ERROR_ASSERT;
}

static void record_fault(dump_search *search, const dump_file *file, const cg_journal_copy *journal,
                         const cg_dump *dump, const char *problem) {
    const cg_findings_file *holder = NULL;
    cg_finding **reported = find_reported(search, file, &holder);
    if (reported && problem) {
        cg_print_error("warning: the GPU core dump %s cannot be read: %s", file->path, problem);
        return;
    }
    cg_finding *finding = reported ? cg_finding_new() : cg_add_finding(&search->dumps->findings);
    if (!finding) {
        cg_print_error("%s: memory ran out", file->path);
        return;
    }
    set_origin(search, file, journal, finding);
    if (problem)
        cg_explain_unreadable_dump(problem, file->path, journal, finding);
    else
        cg_explain_dump(dump, file->path, journal, finding);
    if (!reported && (!journal || journal->is_summary))
        cg_add_note(finding, "The line that launched the kernel is not known, because this "
                             "process's journal is off, or is on another host.");
    if (!reported)
        return;
    if (knows_better(finding, *reported)) {
        finding->time = (*reported)->time;
        finding->test = (*reported)->test;
        finding->label = (*reported)->label;
        *reported = finding;
    } else {
        cg_finding_free(finding);
        cg_add_dump_to_finding(dump, file->path, *reported);
    }
    if (!cg_save_findings_file(holder))
        cg_print_error("cannot update %s: %m", holder->path);
}

static void read_dump(dump_search *search, dump_file *file, const cg_journal_copy *journal) {
    cg_bytes bytes;
    cg_dump dump;
    const char *problem = cg_open_dump(file->path, &bytes, &dump);
    if (problem || dump.exception)
        record_fault(search, file, journal, &dump, problem);
    else
        cg_print_error("warning: the GPU core dump of process %d records no exception. If a kernel "
                       "failed, run again without --core.",
                       file->pid);
    cg_unmap_file(&bytes);
    file->was_read = true;
}

static void read_dump_of(const cg_journal_copy *journal, void *context) {
    dump_search *search = context;
    const cg_journal *header = journal->view.header;
    /* An earlier program with this pid has exited, or has become this one by exec. */
    if (header->has_exited || header->pending_execs)
        return;
    for (dump_file *file = search->files; file < search->files + search->count; file++)
        if (!file->was_read && is_from(file, header->host, header->pid))
            read_dump(search, file, journal);
}

void cg_read_core_dumps(const cg_run_context *run, cg_stored *stored, cg_core_dumps *dumps) {
    dump_search search = {run, stored, dumps};
    cg_list_folder(run->folder, CG_DUMP_SUFFIX, list_dump, &search);
    dumps->count = search.count;
    if (search.count) {
        snprintf(dumps->first, sizeof dumps->first, "%s", search.files[0].path);
        cg_visit_journals(run->folder, run->id, read_dump_of, &search);
    }
    for (size_t i = 0; i < search.count; i++)
        if (!search.files[i].was_read)
            read_dump(&search, &search.files[i], NULL);
    free(search.files);
    cg_arena_free(&search.arena);
}

bool cg_explain_abort(const cg_run_context *run, cg_finding *stop) {
    if (!cg_equal(cg_string_evidence(stop, "signal"), "SIGABRT") ||
        !cg_equal(getenv(CG_ENABLE_DUMPS_VARIABLE), "1"))
        return false;
    stop->notes.count = 0;
    if (run->dump_prefix[0])
        cg_add_note(stop, "No GPU core dump shows a fault in this process. Either host code "
                          "aborted, or a kernel failed and the driver could not record that. To "
                          "tell which, run again without --core.");
    else
        cg_add_note(stop, CG_ENABLE_DUMPS_VARIABLE
                    " is set, so a kernel may have failed. Give the "
                    "dump to cudaguard explain, or use cudaguard run --core.");
    return true;
}

void cg_print_dump_summary(const cg_run_context *run, const cg_core_dumps *dumps,
                           const cg_findings *findings) {
    if (dumps->count == 1)
        cg_print_error("the GPU core dump is kept in %s", dumps->first);
    else if (dumps->count)
        cg_print_error("%zu GPU core dumps are kept in %s", dumps->count, run->folder);
    for (size_t i = 0; i < findings->count && dumps->count == 0; i++) {
        const cg_finding *one = findings->items[i];
        if (one->severity != CG_ERROR || !cg_is_sticky(one->error_code) ||
            cg_has_evidence(one, "core_dump"))
            continue;
        cg_print_error("warning: the driver wrote no GPU core dump, so the line inside the kernel "
                       "is not known. It writes none under another debugging tool, or if the "
                       "kernel has already ended.");
        return;
    }
}
