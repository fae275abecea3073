#include "errors/store.h"

#include <errno.h>
#include <limits.h>
#include <unistd.h>

#include "core/base/files.h"
#include "core/base/settings.h"
#include "core/journal/writer.h"
#include "core/probe/process.h"
#include "core/report/deliver.h"
#include "core/report/json.h"

static char findings_file[PATH_MAX];

static void print_write_error(const char *folder) {
    const char *run = cg_get_settings()->run;
    /* The path is cut so that the tag always fits in the message. */
    cg_print_error("cannot write to CUDAGUARD_OUT=%.700s: %m%s%s%s", folder,
                   run ? " [" CG_UNSAVED_TAG : "", run ? run : "", run ? "]" : "");
}

bool cg_store_findings(cg_finding *const *findings, size_t count) {
    static bool was_reported;
    const char *folder = cg_get_settings()->out;
    for (size_t i = 0; i < count; i++)
        if (findings[i]->severity == CG_ERROR)
            cg_journal_note_error();
    if (!folder)
        return true;
    if (!findings_file[0])
        snprintf(findings_file, sizeof findings_file, "%s/%s.json", folder,
                 cg_own_file_name().text);
    if (count == 0) {
        unlink(findings_file);
        return true;
    }
    cg_buffer json = {0};
    cg_write_json(&json, findings, count, NULL);
    errno = ENOMEM;
    bool stored = !json.failed && cg_make_folder(folder) &&
                  cg_replace_file(findings_file, json.data, json.length);
    /* A job that has only notes is healthy so far, and must stay silent. */
    for (size_t i = 0; i < count && !stored && !was_reported; i++) {
        was_reported = findings[i]->severity == CG_ERROR;
        if (was_reported)
            print_write_error(folder);
    }
    cg_buffer_free(&json);
    return stored;
}

void cg_store_after_fork(void) {
    findings_file[0] = '\0';
}
