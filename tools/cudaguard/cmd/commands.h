/* The subcommands, each defined in the file of its name. */
#pragma once

#include "options.h"

/* The exit statuses of every subcommand but `run`. */
enum { CG_EXIT_FOUND_NOTHING = 0, CG_EXIT_FOUND_ERROR = 1, CG_EXIT_COULD_NOT_WORK = 2 };

/* An error that was found counts for more than a part of the work that failed. */
static inline int cg_exit_status(bool found_error, bool is_complete) {
    return found_error   ? CG_EXIT_FOUND_ERROR
           : is_complete ? CG_EXIT_FOUND_NOTHING
                         : CG_EXIT_COULD_NOT_WORK;
}

extern const cg_command cg_command_run, cg_command_explain, cg_command_report, cg_command_attach,
    cg_command_doctor, cg_command_inspect, cg_command_env, cg_command_jupyter;
