/* cudaguard env: the variables that guard a shell, or the later steps of a CI job. */
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/files.h"
#include "core/base/settings.h"
#include "job/preload.h"
#include "options.h"

static void print_help(void) {
    puts("Usage: eval \"$(cudaguard env [OPTIONS])\"\n"
         "       cudaguard env --github [OPTIONS] >> \"$GITHUB_ENV\"\n\n"
         "Prints the variables that guard every later command. With --out DIR, cudaguard report "
         "DIR\n"
         "sums up afterwards.\n\n"
         "  --github              print NAME=VALUE, with --out $RUNNER_TEMP/cudaguard as the "
         "default");
    cg_print_setting_flags();
}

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
    char usual[PATH_MAX];
    if (settings->out) {
        setenv("CUDAGUARD_OUT", settings->out, 1);
    } else if (for_github && cg_starts_with(temporary, "/")) {
        snprintf(usual, sizeof usual, "%s/cudaguard", temporary);
        setenv("CUDAGUARD_OUT", usual, 1);
    }
    if (settings->log)
        setenv("CUDAGUARD_LOG", settings->log, 1);
}

int cg_command_env(int argc, char **argv) {
    if (argc > 1 && cg_is_help(argv[argc - 1])) {
        print_help();
        return 0;
    }
    bool for_github = writes_to_github_env();
    for (argv++; *argv; argv++) {
        if (cg_equal(*argv, "--github"))
            for_github = true;
        else if (!cg_take_setting(&argv, "env"))
            return CG_EXIT_COULD_NOT_WORK;
    }
    const char *library_path = getenv("LD_LIBRARY_PATH");
    if (!cg_preload_library())
        return CG_EXIT_COULD_NOT_WORK;
    make_paths_absolute(for_github);
    /* `report` takes a missing folder for a mistake, and a healthy job would make none. */
    const char *folder = getenv("CUDAGUARD_OUT");
    if (folder && *folder && !cg_make_folder(folder)) {
        cg_print_error("cannot make the folder %s: %m", folder);
        return CG_EXIT_COULD_NOT_WORK;
    }

    cg_buffer out = {0};
    bool is_whole = (getenv("LD_LIBRARY_PATH") == library_path ||
                     put_variable(&out, "LD_LIBRARY_PATH", for_github)) &&
                    put_variable(&out, "LD_PRELOAD", for_github) &&
                    put_variable(&out, "ASAN_OPTIONS", for_github);
    for (const cg_setting *setting = cg_setting_table; is_whole && setting->variable; setting++)
        is_whole = put_variable(&out, setting->variable, for_github);
    if (!is_whole)
        cg_buffer_free(&out);
    return is_whole && cg_print_buffer(&out) ? 0 : CG_EXIT_COULD_NOT_WORK;
}
