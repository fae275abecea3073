#include "job/run_context.h"

#include <ftw.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/base/files.h"
#include "core/probe/process.h"
#include "dumps/dump_file.h"

/* Apart from CUDAGUARD_OUT, which the job may change before it starts another `run`. */
#define FOLDER_VARIABLE "CUDAGUARD_RUN_FOLDER"
#define OWN_ID_LENGTH 16

static bool make_temporary_folder(char path[PATH_MAX]) {
    const char *parents[] = {getenv("TMPDIR"), "/tmp", "/dev/shm"};
    for (size_t i = 0; i < CG_COUNT(parents); i++) {
        snprintf(path, PATH_MAX, "%s/cudaguard-XXXXXX", parents[i] ? parents[i] : "");
        if (cg_starts_with(parents[i], "/") && mkdtemp(path))
            return true;
    }
    path[0] = '\0';
    return false;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    if (!cg_ends_with(path, CG_DUMP_SUFFIX))
        remove(path);
    return 0;
}

/* It is made now, so that `report` finds it even if the job leaves nothing. */
static const char *choose_folder(cg_run_context *run) {
    const char *out = cg_get_settings()->out;
    if (out && cg_make_folder(out) && access(out, W_OK | X_OK) == 0)
        return out;
    if (out)
        cg_print_error("warning: the findings will not be kept: cannot write to %s: %m", out);
    return make_temporary_folder(run->temporary_folder) ? run->temporary_folder : NULL;
}

static void choose_id(cg_run_context *run) {
    const char *outer = cg_get_settings()->run;
    const char *outer_folder = getenv(FOLDER_VARIABLE);
    if (outer && outer_folder && strlen(outer) + 1 + OWN_ID_LENGTH < sizeof run->id) {
        run->outer_id = outer;
        snprintf(run->outer_folder, sizeof run->outer_folder, "%s", outer_folder);
    }
    cg_process process = cg_probe_process();
    snprintf(run->id, sizeof run->id, "%s%s%0*" PRIx64, run->outer_id ? outer : "",
             run->outer_id ? "." : "", OWN_ID_LENGTH, cg_hash(cg_now(), &process, sizeof process));
}

void cg_open_run_context(cg_run_context *run) {
    *run = (cg_run_context){0};
    choose_id(run);
    run->folder = choose_folder(run);
    /* The paths are absolute, because the job's processes may start in other folders. */
    if (run->folder) {
        setenv("CUDAGUARD_OUT", run->folder, 1);
        setenv(FOLDER_VARIABLE, run->folder, 1);
        setenv(CG_RUN_VARIABLE, run->id, 1);
    }
    if (cg_get_settings()->log)
        setenv("CUDAGUARD_LOG", cg_get_settings()->log, 1);
}

void cg_close_run_context(const cg_run_context *run) {
    if (run->temporary_folder[0])
        nftw(run->temporary_folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}
