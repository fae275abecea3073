/* cudaguard doctor: checks this machine and a Python environment. */
#include "cmd/commands.h"
#include "cmd/output.h"
#include "core/base/clock.h"
#include "core/base/settings.h"
#include "machine/checks.h"

static cg_checks checks = {.limit = 120 * CG_SECOND};
static bool wants_json;

static bool parse_gpu(const char *value) {
    return cg_read_gpu_option(value, &checks.target, &checks.target_name);
}

static bool parse_timeout(const char *value) {
    if (cg_parse_seconds(value, &checks.limit) && checks.limit)
        return true;
    cg_print_error("--timeout %s: it must be a number of seconds above 0", value);
    return false;
}

static const cg_option options[] = {
    {"python", "PATH", "the Python to check (default: python3 on the PATH)",
     .text = &checks.python},
    {"gpu", "GPU", "check for this GPU instead: sm_86, 8.6 or a card's name", .parse = parse_gpu},
    {"timeout", "SECONDS", "the limit for each probe (default 120)", .parse = parse_timeout},
    {"json", NULL, "print JSON", .flag = &wants_json},
    {0},
};

static bool print_text(void) {
    cg_buffer out = {0};
    size_t errors = cg_count_errors(&checks.findings);
    cg_write_facts(&out, checks.facts);
    cg_write_findings(&out, &checks.findings, true);
    if (errors)
        cg_buffer_printf(&out, "\nVerdict: %zu error%s.\n", errors, cg_plural(errors));
    else
        cg_buffer_puts(&out, "\nVerdict: no error was found.\n");
    return cg_print_buffer(&out);
}

static int doctor(char **operands) {
    (void)operands;
    checks.facts = json_object();
    cg_check_machine(&checks);
    cg_check_limits(&checks);
    bool has_python = cg_check_python(&checks);
    if (!has_python)
        cg_print_error("--python %s: it is not a Python 3.6 or later that runs", checks.python);
    bool printed = has_python &&
                   (wants_json ? cg_print_findings_json(&checks.findings,
                                                        json_pack("{s:O}", "facts", checks.facts))
                               : print_text());
    int status = cg_exit_status(printed && cg_count_errors(&checks.findings), printed);
    cg_free_findings(&checks.findings);
    cg_arena_free(&checks.libraries.arena);
    json_decref(checks.facts);
    return status;
}

const cg_command cg_command_doctor = {
    .name = "doctor",
    .summary = "check this machine and a Python environment",
    .usage = "cudaguard doctor [--json] [--python PATH] [--gpu GPU] [--timeout SECONDS]",
    .description = "Checks the driver, the GPUs and a Python environment, and changes nothing.",
    .footer = "Exits 1 if it finds an error.",
    .options = options,
    .operands = CG_NO_OPERANDS,
    .usage_status = CG_EXIT_COULD_NOT_WORK,
    .run = doctor,
};
