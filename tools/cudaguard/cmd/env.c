/* cudaguard env: the variables that guard a shell, or the later steps of a CI job. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cmd/commands.h"
#include "cmd/output.h"
#include "core/base/files.h"
#include "core/base/settings.h"
#include "job/preload.h"

static bool wants_github;

static const cg_option options[] = {
    {"github", NULL, "print NAME=VALUE, with --out $RUNNER_TEMP/cudaguard as the default",
     .flag = &wants_github},
    {0},
};

static bool writes_to_github_env(void) {
    const char *path = getenv("GITHUB_ENV");
    struct stat file;
    struct stat out;
    return path && stat(path, &file) == 0 && fstat(STDOUT_FILENO, &out) == 0 &&
           file.st_dev == out.st_dev && file.st_ino == out.st_ino;
}

static bool put_variable(cg_buffer *out, const char *name, bool for_github) {
    const char *value = getenv(name);
    if (!value || !*value)
        return true;
    if (for_github && strpbrk(value, "\r\n")) {
        cg_print_error("%s has a line break, which would start another variable", name);
        return false;
    }
    cg_buffer_printf(out, "%s%s=", for_github ? "" : "export ", name);
    (for_github ? cg_buffer_puts : cg_buffer_put_shell_word)(out, value);
    cg_buffer_puts(out, "\n");
    return true;
}

/* Later commands may start in other folders. */
static void make_paths_absolute(bool for_github) {
    const cg_settings *settings = cg_get_settings();
    const char *temporary = getenv("RUNNER_TEMP");
    char default_out[PATH_MAX];
    if (settings->out) {
        setenv("CUDAGUARD_OUT", settings->out, 1);
    } else if (for_github && cg_starts_with(temporary, "/")) {
        snprintf(default_out, sizeof default_out, "%s/cudaguard", temporary);
        setenv("CUDAGUARD_OUT", default_out, 1);
    }
    if (settings->log)
        setenv("CUDAGUARD_LOG", settings->log, 1);
}

static int print_variables(char **operands) {
    (void)operands;
    bool for_github = wants_github || writes_to_github_env();
    const char *library_path = getenv("LD_LIBRARY_PATH");
    if (!cg_preload_library())
        return CG_EXIT_COULD_NOT_WORK;
    make_paths_absolute(for_github);
    /* `report` fails if the folder is missing, and a healthy job would not create it. */
    const char *folder = getenv("CUDAGUARD_OUT");
    if (folder && *folder && !cg_make_folder(folder)) {
        cg_print_error("cannot make the folder %s: %m", folder);
        return CG_EXIT_COULD_NOT_WORK;
    }

    cg_buffer out = {0};
    bool is_complete = (getenv("LD_LIBRARY_PATH") == library_path ||
                        put_variable(&out, "LD_LIBRARY_PATH", for_github)) &&
                       put_variable(&out, "LD_PRELOAD", for_github) &&
                       put_variable(&out, "ASAN_OPTIONS", for_github);
    for (const cg_setting *setting = cg_setting_table; is_complete && setting->variable; setting++)
        is_complete = put_variable(&out, setting->variable, for_github);
    if (!is_complete)
        cg_buffer_free(&out);
    return is_complete && cg_print_buffer(&out) ? 0 : CG_EXIT_COULD_NOT_WORK;
}

const cg_command cg_command_env = {
    .name = "env",
    .summary = "print the variables that guard a shell or a CI job",
    .usage = "eval \"$(cudaguard env [OPTIONS])\"\n"
             "       cudaguard env --github [OPTIONS] >> \"$GITHUB_ENV\"",
    .description = "Prints the variables that guard every later command. With --out DIR,\n"
                   "cudaguard report DIR shows the findings afterwards.",
    .options = options,
    .takes_settings = true,
    .operands = CG_NO_OPERANDS,
    .usage_status = CG_EXIT_COULD_NOT_WORK,
    .run = print_variables,
};
