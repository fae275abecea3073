#include <stdio.h>

#include "cmd/commands.h"
#include "cmd/completion.h"
#include "core/base/files.h"

static const cg_command *const commands[] = {
    &cg_command_run,    &cg_command_explain, &cg_command_report,
    &cg_command_attach, &cg_command_doctor,  &cg_command_inspect,
    &cg_command_env,    &cg_command_jupyter, NULL};

static void print_usage(FILE *to) {
    fputs("cudaguard finds the line, the value and the fix behind a CUDA failure.\n\n"
          "Usage: cudaguard COMMAND [ARGUMENTS]\n\n",
          to);
    for (size_t i = 0; commands[i]; i++)
        fprintf(to, "  %-10s%s\n", commands[i]->name, commands[i]->summary);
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
    if (cg_equal(argv[1], "__complete")) {
        cg_print_completions(commands, argv + 2);
        return 0;
    }
    for (size_t i = 0; commands[i]; i++)
        if (cg_equal(argv[1], commands[i]->name))
            return finish_output(cg_run_command(commands[i], argc - 1, argv + 1));
    cg_print_error("there is no command \"%s\". To run a job: cudaguard run COMMAND... See also "
                   "cudaguard --help.",
                   argv[1]);
    return CG_EXIT_COULD_NOT_WORK;
}
