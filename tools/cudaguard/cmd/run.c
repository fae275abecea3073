/* cudaguard run: a job under the shim. */
#include <stdio.h>
#include <stdlib.h>

#include "core/base/files.h"
#include "core/base/settings.h"
#include "job/job.h"
#include "job/outcome.h"
#include "job/preload.h"
#include "options.h"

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
        cg_print_error("run has no option --%s. See cudaguard run --help.", flag);
        return false;
    }
    if (!value || !*value) {
        cg_print_error("--%s needs a value", flag);
        return false;
    }
    if (setting->variable)
        return cg_set_setting(setting, value);
    if (cg_parse_seconds(value, &chosen->timeout))
        return true;
    cg_print_error("--timeout %s: it must be a number of seconds", value);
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

static int run_guarded(const options *chosen) {
    cg_run_context run;
    cg_open_run_context(&run);
    if (chosen->strict && !run.folder) {
        cg_print_error("--strict needs a folder for the findings. Give --out DIR, or set TMPDIR.");
        return CG_EXIT_RUN_FAILED;
    }
    cg_job_result job = cg_run_job(chosen->command, chosen->timeout);
    bool has_error = cg_report_outcome(&run, &job);
    free(job.output.tail);
    cg_close_run_context(&run);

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
        cg_print_error("run needs a command, as in: cudaguard run python train.py");
        return CG_EXIT_RUN_FAILED;
    }
    return cg_preload_library() ? run_guarded(&chosen) : CG_EXIT_RUN_FAILED;
}
