#include <stdio.h>

#include "core/base/files.h"
#include "options.h"

static const struct {
    const char *name, *summary;
    int (*run)(int argc, char **argv);
} commands[] = {
    {"run", "run a job, and explain its CUDA failures", cg_command_run},
    {"explain", "name the root cause in a log, or describe a cause", cg_command_explain},
    {"report", "merge the findings of a job's processes, for people or for CI", cg_command_report},
    {"attach", "look into a running job, or change its mode", cg_command_attach},
    {"doctor", "check this machine and a Python environment", cg_command_doctor},
    {"inspect", "say which GPUs these binaries run on", cg_command_inspect},
    {"env", "print the variables that guard a shell or a CI job", cg_command_env},
    {"jupyter", "install a Jupyter kernel that starts guarded", cg_command_jupyter},
};

static void print_usage(FILE *to) {
    fputs("cudaguard finds the line, the value and the fix behind a CUDA failure.\n\n"
          "Usage: cudaguard COMMAND [ARGUMENTS]\n\n",
          to);
    for (size_t i = 0; i < CG_COUNT(commands); i++)
        fprintf(to, "  %-10s%s\n", commands[i].name, commands[i].summary);
    fputs("\n  --help    show this; after a command, show that command's help\n"
          "  --version show the version\n\n"
          "Example: cudaguard run python train.py\n",
          to);
}

static int finish_output(int status) {
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    cg_print_error("cannot write the output: %m");
    return CG_EXIT_COULD_NOT_WORK;
}

int main(int argc, char **argv) {
    if (argc < 2) {
        print_usage(stderr);
        return CG_EXIT_COULD_NOT_WORK;
    }
    if (cg_is_help(argv[1]) || cg_equal(argv[1], "help")) {
        print_usage(stdout);
        return 0;
    }
    if (cg_equal(argv[1], "--version")) {
        puts("cudaguard " CG_VERSION);
        return 0;
    }
    for (size_t i = 0; i < CG_COUNT(commands); i++)
        if (cg_equal(argv[1], commands[i].name))
            return finish_output(commands[i].run(argc - 1, argv + 1));
    cg_print_error("there is no command \"%s\". To run a job: cudaguard run COMMAND... See also "
                   "cudaguard --help.",
                   argv[1]);
    return CG_EXIT_COULD_NOT_WORK;
}
