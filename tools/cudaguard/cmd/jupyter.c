/* cudaguard jupyter: a kernel spec that starts guarded. */
#include <limits.h>
#include <stdlib.h>

#include "core/base/clock.h"
#include "core/base/files.h"
#include "core/base/settings.h"
#include "job/preload.h"
#include "machine/child.h"
#include "options.h"

#define PROBE_LIMIT (60 * CG_SECOND)

typedef struct {
    const char *python, *name, *prefix;
} options;

static void print_help(void) {
    puts("Usage: cudaguard jupyter [OPTIONS]\n\n"
         "Installs a Jupyter kernel that starts guarded. Choose it in a notebook, and a report\n"
         "appears under the cell. To remove it: jupyter kernelspec remove cudaguard\n\n"
         "  --python PATH         the Python to start (default: python3 on the PATH)\n"
         "  --name NAME           the kernel's name (default: cudaguard)\n"
         "  --prefix DIR          install under DIR/share/jupyter, and not for this user");
    cg_print_setting_flags();
}

static bool read_options(char **argv, options *chosen) {
    for (; *argv; argv++)
        if (!cg_take_option(&argv, "--python", &chosen->python) &&
            !cg_take_option(&argv, "--name", &chosen->name) &&
            !cg_take_option(&argv, "--prefix", &chosen->prefix) &&
            !cg_take_setting(&argv, "jupyter"))
            return false;
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
    const char *name = chosen->name;
    if (!*name || *name == '.' || name[strspn(name, allowed)])
        cg_print_error("--name %s: it must be letters, digits, '.', '_' and '-'", name);
    else if (chosen->prefix && !*chosen->prefix)
        cg_print_error("--prefix needs a value");
    else
        return true;
    return false;
}

/* Gives its full path, since Jupyter may have another PATH. */
static bool find_python(const char *python, char path[PATH_MAX]) {
    const char *command[] = {python, "-c",
                             "import importlib.util as u, os, sys; "
                             "os.write(3, os.fsencode(sys.executable)); "
                             "sys.exit(not u.find_spec('ipykernel'))",
                             NULL};
    cg_child child = cg_run_probe(cg_execute, (const void *)command, PROBE_LIMIT);
    snprintf(path, PATH_MAX, "%s", child.answer.data ? child.answer.data : "");
    bool is_ready = path[0] && child.status == 0;
    cg_free_child(&child);
    if (!path[0])
        cg_print_error("--python %s: it is not a Python 3 that runs", python);
    else if (!is_ready)
        cg_print_error("this Python has no ipykernel. Choose another with --python, or install it: "
                       "%s -m pip install ipykernel",
                       path);
    return is_ready;
}

static bool choose_folder(const options *chosen, char folder[PATH_MAX]) {
    const char *const places[][2] = {{chosen->prefix, "/share/jupyter"},
                                     {getenv("JUPYTER_DATA_DIR"), ""},
                                     {getenv("XDG_DATA_HOME"), "/jupyter"},
                                     {getenv("HOME"), "/.local/share/jupyter"}};
    for (size_t i = 0; i < CG_COUNT(places); i++) {
        if (places[i][0] && *places[i][0]) {
            snprintf(folder, PATH_MAX, "%s%s/kernels/%s", places[i][0], places[i][1], chosen->name);
            return true;
        }
    }
    cg_print_error("HOME is not set, so say where to install with --prefix DIR");
    return false;
}

/* The spec's own "env" would replace an LD_PRELOAD that the server has. */
static void write_spec(cg_buffer *out, const char *self, const char *python, const char *name) {
    cg_buffer_puts(out, "{\n \"argv\": [\"/bin/sh\", \"-c\", ");
    cg_buffer_put_json(out, "guard=$(\"$0\" env) && eval \"$guard\" && exec \"$@\"");
    cg_buffer_puts(out, ", ");
    cg_buffer_put_json(out, self);
    cg_buffer_puts(out, ", ");
    cg_buffer_put_json(out, python);
    cg_buffer_printf(out,
                     ", \"-m\", \"ipykernel_launcher\", \"-f\", \"{connection_file}\"],\n"
                     " \"display_name\": \"Python (%s)\",\n \"language\": \"python\",\n \"env\": {",
                     name);
    const char *separator = "";
    for (const cg_setting *setting = cg_setting_table; setting->variable; setting++) {
        const char *value = getenv(setting->variable);
        if (!value || !*value)
            continue;
        cg_buffer_printf(out, "%s\"%s\": ", separator, setting->variable);
        cg_buffer_put_json(out, value);
        separator = ", ";
    }
    cg_buffer_puts(out, "}\n}\n");
}

int cg_command_jupyter(int argc, char **argv) {
    if (argc > 1 && cg_is_help(argv[argc - 1])) {
        print_help();
        return 0;
    }
    options chosen = {"python3", "cudaguard"};
    char python[PATH_MAX];
    char folder[PATH_MAX];
    char self[PATH_MAX];
    if (!read_options(argv + 1, &chosen) || !find_python(chosen.python, python) ||
        !choose_folder(&chosen, folder) || !cg_preload_library() ||
        !realpath("/proc/self/exe", self))
        return CG_EXIT_COULD_NOT_WORK;
    char file[PATH_MAX];
    snprintf(file, sizeof file, "%s/kernel.json", folder);
    cg_buffer spec = {0};
    write_spec(&spec, self, python, chosen.name);
    bool is_written =
        !spec.failed && cg_make_folder(folder) && cg_replace_file(file, spec.data, spec.length);
    if (is_written)
        printf("Installed %s\nIn a notebook, choose the kernel \"Python (%s)\".\n", file,
               chosen.name);
    else
        cg_print_error("cannot write %s: %m", file);
    cg_buffer_free(&spec);
    return is_written ? 0 : CG_EXIT_COULD_NOT_WORK;
}
