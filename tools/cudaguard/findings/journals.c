#include "findings/journals.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/files.h"
#include "core/journal/folder.h"
#include "findings/run_id.h"

typedef struct {
    const char *folder, *run;
    cg_journal_visitor *visit; /* NULL to remove */
    void *context;
    cg_unreadable *unreadable;
} search;

/* A journal is a summary, or else has at least its header. */
static bool is_cut_off(size_t size) {
    return size != CG_JOURNAL_SUMMARY_SIZE && size < sizeof(cg_journal);
}

static const char *read_content(int descriptor, size_t size, cg_journal_copy *copy) {
    if (size > CG_JOURNAL_SIZE)
        return "not a journal";
    /* A copy, since a mapping would change, or end, under the reader. */
    size_t room = size < sizeof(cg_journal) ? sizeof(cg_journal) : size;
    cg_journal *journal = calloc(1, room);
    copy->view = (cg_journal_reader){journal, room};
    ssize_t length = journal ? read(descriptor, journal, size) : -1;
    if (length < 0)
        return strerror(errno);
    if (length >= (ssize_t)sizeof journal->magic && journal->magic != CG_JOURNAL_MAGIC)
        return "not a journal of this cudaguard version";
    if (is_cut_off((size_t)length))
        return "the journal is truncated";
    journal->host[sizeof journal->host - 1] = journal->run[sizeof journal->run - 1] = '\0';
    copy->is_summary = size == CG_JOURNAL_SUMMARY_SIZE;
    copy->is_live = cg_journal_is_in_use(descriptor) && !journal->has_exited;
    return NULL;
}

const char *cg_read_journal(const char *path, cg_journal_copy *copy) {
    *copy = (cg_journal_copy){.path = path};
    size_t size;
    int descriptor = cg_open_regular(path, &size);
    if (descriptor < 0)
        return errno == EINVAL ? "not a regular file" : strerror(errno);
    const char *problem = read_content(descriptor, size, copy);
    close(descriptor);
    if (problem)
        cg_free_journal(copy);
    return problem;
}

void cg_free_journal(cg_journal_copy *copy) {
    free((void *)copy->view.header);
    *copy = (cg_journal_copy){0};
}

/* `truncated` is the path of this copy's original, if that has been truncated. */
static void visit_file(const search *for_job, const char *path, const char *truncated) {
    cg_journal_copy journal;
    const char *problem = cg_read_journal(path, &journal);
    if (problem && !for_job->run)
        cg_skip_file(for_job->unreadable, path, problem);
    if (problem || (for_job->run && !cg_is_within_run(journal.view.header->run, for_job->run))) {
        cg_free_journal(&journal);
        return;
    }
    journal.original_is_truncated = truncated != NULL;
    if (for_job->visit)
        for_job->visit(&journal, for_job->context);
    else if (!journal.is_live)
        unlink(path);
    if (!for_job->visit && truncated)
        unlink(truncated);
    cg_free_journal(&journal);
}

static void visit_original(const char *path, void *for_job) {
    visit_file(for_job, path, NULL);
}

static bool find_original(const char *copy, char original[PATH_MAX], struct stat *status) {
    cg_journal_folder folder;
    for (size_t i = 0; i < CG_JOURNAL_FOLDERS; i++) {
        if (!cg_find_journal_folder(i, &folder))
            continue;
        snprintf(original, PATH_MAX, "%s/%s", folder.path, cg_base_name(copy));
        if (stat(original, status) == 0)
            return true;
    }
    return false;
}

/* The original is newer than its copy in the job's folder. */
static void visit_copy(const char *path, void *context) {
    const search *for_job = context;
    char original[PATH_MAX];
    struct stat status;
    if (!find_original(path, original, &status))
        visit_file(for_job, path, NULL);
    else if (!for_job->run)
        visit_file(for_job, original, NULL);
    else if (is_cut_off((size_t)status.st_size))
        visit_file(for_job, path, original);
}

static void walk(search *for_job) {
    /* A run's originals are known by its id, even if its folder could not be written. */
    cg_journal_folder folder;
    for (size_t i = 0; for_job->run && i < CG_JOURNAL_FOLDERS; i++)
        if (cg_find_journal_folder(i, &folder))
            cg_list_folder(folder.path, CG_JOURNAL_SUFFIX, visit_original, for_job);
    cg_list_folder(for_job->folder, CG_JOURNAL_SUFFIX, visit_copy, for_job);
}

void cg_visit_journals(const char *folder, const char *run, cg_journal_visitor *visit,
                       void *context) {
    walk(&(search){folder, run, visit, context});
}

void cg_visit_all_journals(const char *folder, cg_journal_visitor *visit, void *context,
                           cg_unreadable *unreadable) {
    walk(&(search){folder, NULL, visit, context, unreadable});
}

void cg_remove_journals(const char *folder, const char *run) {
    walk(&(search){folder, run});
}
