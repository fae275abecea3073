/* cudaguard doctor: this machine and a Python environment, with a verdict. */
#include "core/base/clock.h"
#include "core/base/settings.h"
#include "machine/checks.h"
#include "options.h"

static void print_help(void) {
    puts("Usage: cudaguard doctor [--json] [--python PATH] [--gpu GPU] [--timeout SECONDS]\n\n"
         "Checks the driver, the GPUs and a Python environment, and changes nothing.\n\n"
         "  --python PATH      the Python to check (default: python3 on the PATH)\n"
         "  --gpu GPU          check for this GPU instead: sm_86, 8.6 or a card's name\n"
         "  --timeout SECONDS  the limit for each probe (default 120)\n"
         "  --json             print JSON\n\n"
         "Exits 1 if it finds an error.");
}

static bool read_options(char **argv, cg_checks *checks, bool *json) {
    for (const char *value; *argv; argv++) {
        if (cg_equal(*argv, "--json")) {
            *json = true;
        } else if (cg_take_option(&argv, "--gpu", &value)) {
            if (!cg_read_gpu_option(value, &checks->target, &checks->target_name))
                return false;
        } else if (cg_take_option(&argv, "--python", &checks->python)) {
            if (!*checks->python) {
                cg_print_error("--python needs a value");
                return false;
            }
        } else if (cg_take_option(&argv, "--timeout", &value)) {
            if (!cg_parse_seconds(value, &checks->limit) || !checks->limit) {
                cg_print_error("--timeout %s: it must be a number of seconds above 0", value);
                return false;
            }
        } else {
            cg_print_error("doctor has no option %s. See cudaguard doctor --help.", *argv);
            return false;
        }
    }
    return true;
}

static bool print_text(const cg_checks *checks) {
    cg_buffer out = {0};
    size_t errors = cg_count_errors(&checks->findings);
    cg_write_facts(&out, checks->facts);
    cg_write_findings(&out, &checks->findings, true);
    if (errors)
        cg_buffer_printf(&out, "\nVerdict: %zu error%s.\n", errors, cg_plural(errors));
    else
        cg_buffer_puts(&out, "\nVerdict: no error was found.\n");
    return cg_print_buffer(&out);
}

int cg_command_doctor(int argc, char **argv) {
    if (argc > 1 && cg_is_help(argv[argc - 1])) {
        print_help();
        return 0;
    }
    static cg_checks checks = {.limit = 120 * CG_SECOND};
    bool json = false;
    if (!read_options(argv + 1, &checks, &json))
        return CG_EXIT_COULD_NOT_WORK;
    checks.facts = json_object();
    cg_check_machine(&checks);
    bool has_python = cg_check_python(&checks);
    if (!has_python)
        cg_print_error("--python %s: it is not a Python 3.6 or later that runs", checks.python);
    bool printed = has_python && (json ? cg_print_with_facts(&checks.findings, checks.facts)
                                       : print_text(&checks));
    int status = !printed                            ? CG_EXIT_COULD_NOT_WORK
                 : cg_count_errors(&checks.findings) ? CG_EXIT_FOUND_ERROR
                                                     : CG_EXIT_FOUND_NOTHING;
    cg_free_findings(&checks.findings);
    cg_arena_free(&checks.libraries.arena);
    json_decref(checks.facts);
    return status;
}
