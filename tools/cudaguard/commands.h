/* The subcommands. Each gets its own name as argv[0], and returns the exit status. */
#pragma once

enum { CG_EXIT_FOUND_NOTHING = 0, CG_EXIT_FOUND_ERROR = 1, CG_EXIT_COULD_NOT_WORK = 2 };

int cg_command_run(int argc, char **argv);
