/* cudaguard run: a job under the shim. */
#include <stdio.h>
#include <stdlib.h>

#include "cmd/commands.h"
#include "core/base/files.h"
#include "core/base/settings.h"
#include "job/core_settings.h"
#include "job/job.h"
#include "job/outcome.h"
#include "job/preload.h"

static struct {
    bool core, strict, version;
    uint64_t timeout;
} chosen;

static bool parse_timeout(const char *value) {
    if (cg_parse_seconds(value, &chosen.timeout))
        return true;
    cg_print_error("--timeout %s: it must be a number of seconds", value);
    return false;
}

static const cg_option options[] = {
    {"core", NULL, "have the driver dump core, to find the line inside the kernel",
     .flag = &chosen.core},
    {"strict", NULL, "exit 1 if the job exits 0 despite an error", .flag = &chosen.strict},
    {"timeout", "SECONDS", "stop the job after this long, and exit 124", .parse = parse_timeout},
    {"version", NULL, "show the version", .flag = &chosen.version},
    {0},
};

static int run_guarded(char **command) {
    cg_run_context run;
    cg_open_run_context(&run);
    if (chosen.strict && !run.folder) {
        cg_print_error("--strict needs a folder for the findings. Give --out DIR, or set TMPDIR.");
        return CG_EXIT_RUN_FAILED;
    }
    if ((chosen.core || cg_outer_run_wants_dumps(&run)) && !cg_enable_dumps(&run)) {
        cg_close_run_context(&run);
        return CG_EXIT_RUN_FAILED;
    }
    cg_job_result job = cg_run_job(command, chosen.timeout);
    bool has_error = cg_report_outcome(&run, &job);
    free(job.output.tail);
    cg_close_run_context(&run);

    if (job.timed_out)
        return CG_EXIT_TIMED_OUT;
    if (job.signal)
        cg_die_by_signal(job.signal);
    return job.signal ? 128 + job.signal : job.status ? job.status : chosen.strict && has_error;
}

static int run_job(char **command) {
    if (chosen.version) {
        puts("cudaguard " CG_VERSION);
        return 0;
    }
    if (!command[0]) {
        cg_print_error("run needs a command, as in: cudaguard run python train.py");
        return CG_EXIT_RUN_FAILED;
    }
    return cg_preload_library() ? run_guarded(command) : CG_EXIT_RUN_FAILED;
}

const cg_command cg_command_run = {
    .name = "run",
    .summary = "run a job, and explain its CUDA failures",
    .usage = "cudaguard run [OPTIONS] [--] COMMAND...",
    .description =
        "Runs COMMAND with CUDA launches made synchronous, and explains a failure at its line.",
    .footer =
        "Each option from --mode to --journal is also a variable, such as CUDAGUARD_SYNC_AFTER.\n"
        "The exit status is the job's, or 125 if cudaguard itself fails.",
    .options = options,
    .takes_settings = true,
    .operands = CG_JOB,
    .usage_status = CG_EXIT_RUN_FAILED,
    .run = run_job,
};
