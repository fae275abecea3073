/* cudaguard run: a job under the shim. */
#include <ftw.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/settings.h"
#include "commands.h"
#include "guard.h"
#include "job.h"
#include "probe/process.h"
#include "verdict.h"

typedef struct {
    bool strict, help, version;
    uint64_t timeout;
    char **command;
} options;

static void print_help(void) {
    puts("Usage: cudaguard run [OPTIONS] [--] COMMAND...\n\n"
         "Runs COMMAND with CUDA launches made synchronous, and explains a failure at its line.\n");
    cg_print_setting_flags();
    puts("  --strict              exit 1 if the job exits 0 despite an error\n"
         "  --timeout SECONDS     stop the job after this long, and exit 124\n\n"
         "Each option above --strict is also a variable: --sync-after is CUDAGUARD_SYNC_AFTER.\n"
         "The exit status is the job's, or 125 if cudaguard itself fails.");
}

static bool set_option(const char *flag, const char *value, options *chosen) {
    const cg_setting *setting = cg_setting_table;
    while (setting->variable && !cg_equal(setting->flag, flag))
        setting++;
    if (!setting->variable && !cg_equal(flag, "timeout")) {
        cg_complain("run has no option --%s. See cudaguard run --help.", flag);
        return false;
    }
    if (!value || !*value) {
        cg_complain("--%s needs a value", flag);
        return false;
    }
    if (setting->variable)
        return cg_set_setting(setting, value);
    if (cg_parse_seconds(value, &chosen->timeout))
        return true;
    cg_complain("--timeout %s: it must be a number of seconds", value);
    return false;
}

static bool read_options(char **arguments, options *chosen) {
    for (; *arguments && (*arguments)[0] == '-'; arguments++) {
        char *flag = *arguments + strspn(*arguments, "-");
        if (cg_equal(*arguments, "--")) {
            arguments++;
            break;
        }
        char *value = strchr(flag, '=');
        if (cg_equal(flag, "help") || cg_equal(flag, "h")) {
            chosen->help = true;
        } else if (cg_equal(flag, "version")) {
            chosen->version = true;
        } else if (cg_equal(flag, "strict")) {
            chosen->strict = true;
        } else {
            if (value)
                *value++ = '\0';
            else if (arguments[1])
                value = *++arguments;
            if (!set_option(flag, value, chosen))
                return false;
        }
    }
    chosen->command = arguments;
    return true;
}

static bool make_scratch_folder(char path[PATH_MAX]) {
    const char *parents[] = {getenv("TMPDIR"), "/tmp", "/dev/shm"};
    for (size_t i = 0; i < CG_COUNT(parents); i++) {
        snprintf(path, PATH_MAX, "%s/cudaguard-XXXXXX", parents[i] ? parents[i] : "");
        if (cg_starts_with(parents[i], "/") && mkdtemp(path))
            return true;
    }
    return false;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    remove(path);
    return 0;
}

static int run_guarded(const options *chosen) {
    const cg_settings *settings = cg_get_settings();
    char scratch[PATH_MAX];
    bool has_scratch = !settings->out && make_scratch_folder(scratch);
    const char *folder = has_scratch ? scratch : settings->out;
    cg_process process = cg_probe_process();
    char run[32];
    snprintf(run, sizeof run, "%016" PRIx64, cg_hash(cg_now(), &process, sizeof process));
    /* Absolute, because the job's processes may start in other folders. */
    if (folder) {
        cg_make_folder(folder); /* for `report`, even if the job leaves nothing */
        setenv("CUDAGUARD_OUT", folder, 1);
        setenv(CG_RUN_VARIABLE, run, 1);
    }
    if (settings->log)
        setenv("CUDAGUARD_LOG", settings->log, 1);

    cg_job_result job = cg_run_job(chosen->command, chosen->timeout);
    bool has_error = cg_give_verdict(folder, run, &job);
    free(job.output.tail);
    if (has_scratch)
        nftw(scratch, remove_entry, 4, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);

    if (job.timed_out)
        return CG_EXIT_TIMED_OUT;
    if (job.signal)
        cg_die_by_signal(job.signal);
    return job.signal ? 128 + job.signal : job.status ? job.status : chosen->strict && has_error;
}

int cg_command_run(int argc, char **argv) {
    (void)argc;
    options chosen = {0};
    if (!read_options(argv + 1, &chosen))
        return CG_EXIT_RUN_FAILED;
    if (chosen.help)
        print_help();
    else if (chosen.version)
        puts("cudaguard " CG_VERSION);
    if (chosen.help || chosen.version)
        return 0;
    if (!chosen.command[0]) {
        cg_complain("run needs a command, as in: cudaguard run python train.py");
        return CG_EXIT_RUN_FAILED;
    }
    return cg_preload_library() ? run_guarded(&chosen) : CG_EXIT_RUN_FAILED;
}
