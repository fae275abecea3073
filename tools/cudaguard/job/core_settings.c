#include "job/core_settings.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/base/files.h"
#include "dumps/dump_file.h"

#define FILE_VARIABLE "CUDA_COREDUMP_FILE"
#define FLAGS_VARIABLE "CUDA_COREDUMP_GENERATION_FLAGS"
#define ABORT_VARIABLE "CUDA_ENABLE_CPU_COREDUMP_ON_EXCEPTION" /* 0 is the old skip_abort */
#define NAME_PREFIX "core-"
#define SMALL_DUMP                                                                          \
    "skip_nonrelocated_elf_images,skip_global_memory,skip_shared_memory,skip_local_memory," \
    "skip_constbank_memory"
#define HIDES_FAULT "it can hide the fault"

static const struct {
    const char *name, *reason;
} unwanted_flags[] = {{"skip_abort", HIDES_FAULT},
                      {"log_only", "it writes no dump"},
                      {"gzip_compress", "cudaguard reads only plain dumps"}};

bool cg_outer_run_wants_dumps(const cg_run_context *run) {
    const char *name = cg_base_name(getenv(FILE_VARIABLE));
    return run->outer_id && cg_equal(getenv(CG_ENABLE_DUMPS_VARIABLE), "1") &&
           cg_starts_with(name, NAME_PREFIX) &&
           cg_starts_with(name + strlen(NAME_PREFIX), run->outer_id);
}

static bool is_wanted(const char *flag) {
    for (size_t i = 0; i < CG_COUNT(unwanted_flags); i++) {
        if (cg_contains(flag, unwanted_flags[i].name)) {
            cg_print_error("warning: --core takes %s out of " FLAGS_VARIABLE ", because %s",
                           unwanted_flags[i].name, unwanted_flags[i].reason);
            return false;
        }
    }
    return true;
}

/* The user's own flags may ask for a larger dump, to open in cuda-gdb. */
static void set_flags(void) {
    const char *given = getenv(FLAGS_VARIABLE);
    char *copy = strdup(given ? given : SMALL_DUMP);
    cg_buffer kept = {0};
    for (char *rest = copy; rest;) {
        const char *flag = strsep(&rest, ",");
        if (is_wanted(flag))
            cg_buffer_printf(&kept, "%s%s", kept.length ? "," : "", flag);
    }
    setenv(FLAGS_VARIABLE, kept.length ? kept.data : given && !*given ? "" : SMALL_DUMP, 1);
    cg_buffer_free(&kept);
    free(copy);
}

static void warn_of_overrides(void) {
    const char *file = getenv(FILE_VARIABLE);
    const char *enabled = getenv(CG_ENABLE_DUMPS_VARIABLE);
    if (file && *file)
        cg_print_error("warning: --core overrides " FILE_VARIABLE
                       ". To choose the dumps' folder, use --out.");
    if (enabled && *enabled && !cg_equal(enabled, "1"))
        cg_print_error("warning: --core overrides " CG_ENABLE_DUMPS_VARIABLE "=%s", enabled);
}

bool cg_enable_dumps(cg_run_context *run) {
    if (!run->folder) {
        cg_print_error("--core needs a folder for the dumps. Give --out DIR, or set TMPDIR.");
        return false;
    }
    if (strchr(run->folder, '%')) {
        cg_print_error("--core cannot use the folder %s, because the driver replaces a %% in a "
                       "dump's path. Give another with --out DIR.",
                       run->folder);
        return false;
    }
    if (!cg_outer_run_wants_dumps(run))
        warn_of_overrides();
    if (cg_equal(getenv(ABORT_VARIABLE), "0")) {
        cg_print_error("warning: --core unsets " ABORT_VARIABLE "=0, because " HIDES_FAULT);
        unsetenv(ABORT_VARIABLE);
    }
    set_flags();
    snprintf(run->dump_prefix, sizeof run->dump_prefix, NAME_PREFIX "%s-", run->id);
    char pattern[PATH_MAX + sizeof run->dump_prefix + 16];
    snprintf(pattern, sizeof pattern, "%s/%s%%h-%%p" CG_DUMP_SUFFIX, run->folder, run->dump_prefix);
    setenv(FILE_VARIABLE, pattern, 1);
    setenv(CG_ENABLE_DUMPS_VARIABLE, "1", 1);
    return true;
}
