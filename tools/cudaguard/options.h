/* A subcommand's description. Its option table gives the parsing, the help and the completion. */
#pragma once

#include "core/base/common.h"

typedef struct {
    const char *name;        /* without the dashes */
    const char *placeholder; /* stands for the value in the help; NULL if there is no value */
    const char *help;
    /* An option has one of these three. `parse` gets NULL for an option without a value. If it
     * refuses the value, it prints why and returns false. */
    bool *flag;
    const char **text;
    bool (*parse)(const char *value);
    const char *const *choices; /* the values that completion offers, up to a NULL; may be NULL */
} cg_option;

/* What the words that are not options stand for. */
typedef enum {
    CG_NO_OPERANDS,
    CG_ONE_FOLDER,
    CG_ONE_PID,
    CG_ONE_LOG_OR_CAUSE,
    CG_PATHS,
    CG_JOB, /* a command line, whose first word ends the options */
} cg_operands;

typedef struct {
    const char *name, *summary;
    const char *usage, *description, *footer; /* parts of the help; the footer may be NULL */
    const cg_option *options;                 /* ends with a NULL name */
    bool takes_settings;                      /* it also has a flag for each of the settings */
    cg_operands operands;
    int usage_status;            /* the exit status for a bad command line */
    int (*run)(char **operands); /* gets a list that ends with NULL; returns the exit status */
} cg_command;

#define CG_MAX_OPTIONS 32

/* Lists the command's own options, then the settings' flags, then --help. Returns how many. */
size_t cg_list_options(const cg_command *command, cg_option options[CG_MAX_OPTIONS]);

/* Parses the command line, whose argv[0] is the command's name, and runs the command or prints its
 * help. A setting's flag sets its variable. Returns the exit status. Call it once in a process. */
int cg_run_command(const cg_command *command, int argc, char **argv);

static inline bool cg_is_help(const char *argument) {
    return cg_equal(argument, "--help") || cg_equal(argument, "-h");
}

/* Parses the value of --gpu, or prints why it cannot. `name` is "" for a GPU given by number. */
bool cg_read_gpu_option(const char *value, int *capability, const char **name);
