#include "findings/folder.h"

#include <stdlib.h>

#include "core/base/files.h"
#include "findings/run_id.h"

typedef struct {
    const char *run;
    cg_stored *stored;
} reading;

static const char *keep(cg_stored *stored, cg_findings_file *file) {
    cg_findings_file *grown = realloc(stored->files, (stored->count + 1) * sizeof *grown);
    if (!grown) {
        cg_free_findings_file(file);
        return "memory ran out";
    }
    stored->files = grown;
    stored->files[stored->count++] = *file;
    return NULL;
}

static void read_one(const char *path, void *context) {
    const reading *to = context;
    cg_findings_file file;
    bool is_foreign;
    const char *problem = cg_read_findings_file(path, &file, &is_foreign);
    if (!problem && to->run && !(file.count && cg_is_within_run(file.findings[0]->run, to->run)))
        cg_free_findings_file(&file);
    else if (!problem)
        problem = keep(to->stored, &file);
    /* A run learns from its journals whether a file that cannot be read is its own. */
    if (problem && !to->run)
        cg_skip_file(is_foreign ? NULL : &to->stored->unreadable, path, problem);
}

bool cg_read_stored(const char *folder, const char *run, cg_stored *stored) {
    return cg_list_folder(folder, ".json", read_one, &(reading){run, stored});
}

bool cg_list_stored(const cg_stored *stored, cg_findings *list) {
    for (const cg_findings_file *file = stored->files; file < stored->files + stored->count; file++)
        if (!cg_append_findings(list, file->findings, file->count))
            return false;
    return true;
}
