/* The subcommands. Each gets its own name as argv[0], and returns the exit status. */
#pragma once

#include <jansson.h>

#include "findings/list.h"

enum { CG_EXIT_FOUND_NOTHING = 0, CG_EXIT_FOUND_ERROR = 1, CG_EXIT_COULD_NOT_WORK = 2 };

int cg_command_run(int argc, char **argv);
int cg_command_explain(int argc, char **argv);
int cg_command_report(int argc, char **argv);
int cg_command_attach(int argc, char **argv);
int cg_command_env(int argc, char **argv);
int cg_command_jupyter(int argc, char **argv);
int cg_command_doctor(int argc, char **argv);
int cg_command_inspect(int argc, char **argv);

static inline bool cg_is_help(const char *argument) {
    return cg_equal(argument, "--help") || cg_equal(argument, "-h");
}

/* Prints the buffer on standard output and frees it. Returns false if it was incomplete. */
bool cg_print_buffer(cg_buffer *buffer);

/* Prints the findings as a JSON document that also has these "facts". */
bool cg_print_with_facts(const cg_findings *findings, const json_t *facts);

/* Whether the current argument is this option. If so, takes its value, after "=" or from the next
 * argument, and "" if there is none. */
bool cg_take_option(char ***arguments, const char *option, const char **value);

/* `name` is "" for a GPU that was given by number. Complains and returns false if it is unknown. */
bool cg_read_gpu_option(const char *value, int *capability, const char **name);
