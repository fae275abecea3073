#include "merge/journals.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/files.h"
#include "journal/folder.h"
#include "merge/run_id.h"

typedef struct {
    const char *folder, *run;
    void (*visit)(const cg_journal_copy *journal, void *context); /* NULL to remove */
    void *context;
} search;

static const char *read_content(int descriptor, size_t size, cg_journal_copy *copy) {
    if (size < CG_JOURNAL_TALLY_SIZE || size > CG_JOURNAL_SIZE)
        return "not a journal";
    /* A copy, since a mapping would change, or end, under the reader. */
    size_t room = size < sizeof(cg_journal) ? sizeof(cg_journal) : size;
    cg_journal *journal = calloc(1, room);
    copy->view = (cg_journal_view){journal, room};
    if (!journal || read(descriptor, journal, size) < 0)
        return strerror(errno);
    journal->host[sizeof journal->host - 1] = journal->run[sizeof journal->run - 1] = '\0';
    copy->is_tally = size == CG_JOURNAL_TALLY_SIZE;
    copy->is_live = cg_journal_is_in_use(descriptor) && !journal->has_exited;
    return journal->magic == CG_JOURNAL_MAGIC ? NULL : "not a journal of this cudaguard version";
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

static void look_at(const char *path, void *context) {
    const search *for_job = context;
    cg_journal_copy journal;
    const char *problem = cg_read_journal(path, &journal);
    if (problem && !for_job->run)
        cg_complain("skipped %s: %s", path, problem);
    if (!problem && (!for_job->run || cg_is_within_run(journal.view.header->run, for_job->run))) {
        if (for_job->visit)
            for_job->visit(&journal, for_job->context);
        else if (!journal.is_live)
            unlink(path);
    }
    cg_free_journal(&journal);
}

static bool find_original(const char *copy, char original[PATH_MAX]) {
    cg_journal_folder folder;
    for (size_t i = 0; i < CG_JOURNAL_FOLDERS; i++) {
        if (!cg_find_journal_folder(i, &folder))
            continue;
        snprintf(original, PATH_MAX, "%s/%s", folder.path, cg_base_name(copy));
        if (access(original, F_OK) == 0)
            return true;
    }
    return false;
}

/* The original is newer than its copy in the job's folder. */
static void look_at_copy(const char *path, void *context) {
    const search *for_job = context;
    char original[PATH_MAX];
    if (!find_original(path, original))
        look_at(path, context);
    else if (!for_job->run)
        look_at(original, context);
}

static void walk(search *for_job) {
    /* A run's originals are known by its id, even if its folder could not be written. */
    cg_journal_folder folder;
    for (size_t i = 0; for_job->run && i < CG_JOURNAL_FOLDERS; i++)
        if (cg_find_journal_folder(i, &folder))
            cg_list_folder(folder.path, CG_JOURNAL_SUFFIX, look_at, for_job);
    cg_list_folder(for_job->folder, CG_JOURNAL_SUFFIX, look_at_copy, for_job);
}

void cg_visit_journals(const char *folder, const char *run,
                       void (*visit)(const cg_journal_copy *journal, void *context),
                       void *context) {
    walk(&(search){folder, run, visit, context});
}

void cg_remove_journals(const char *folder, const char *run) {
    walk(&(search){folder, run});
}
