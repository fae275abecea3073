/* cudaguard jupyter: a kernel spec that starts guarded. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "cmd/commands.h"
#include "core/base/clock.h"
#include "core/base/files.h"
#include "core/base/settings.h"
#include "findings/json.h"
#include "job/preload.h"
#include "machine/child.h"

#define PROBE_TIMEOUT (60 * CG_SECOND)

static struct {
    const char *python, *name, *prefix;
} chosen = {"python3", "cudaguard"};

static bool parse_name(const char *name) {
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
    chosen.name = name;
    if (*name != '.' && !name[strspn(name, allowed)])
        return true;
    cg_print_error("--name %s: it must be letters, digits, '.', '_' and '-'", name);
    return false;
}

static const cg_option options[] = {
    {"python", "PATH", "the Python to start (default: python3 on the PATH)",
     .text = &chosen.python},
    {"name", "NAME", "the kernel's name (default: cudaguard)", .parse = parse_name},
    {"prefix", "DIR", "install under DIR/share/jupyter, and not for this user",
     .text = &chosen.prefix},
    {0},
};

/* Gives its full path, since Jupyter may have another PATH. The probe answers with a digit, for
 * whether the package cudaguard is installed, and then the path. */
static bool find_python(const char *python, char path[PATH_MAX], bool *has_package) {
    const char *command[] = {python, "-c",
                             "import importlib.util as u, os, sys; "
                             "package = b'1' if u.find_spec('pytest_cudaguard') else b'0'; "
                             "os.write(3, package + os.fsencode(sys.executable)); "
                             "sys.exit(not u.find_spec('ipykernel'))",
                             NULL};
    cg_child child = cg_run_probe(cg_execute, (const void *)command, PROBE_TIMEOUT);
    snprintf(path, PATH_MAX, "%s", child.answer.length ? child.answer.data + 1 : "");
    *has_package = cg_starts_with(child.answer.data, "1");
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

static bool choose_folder(char folder[PATH_MAX]) {
    const char *const places[][2] = {{chosen.prefix, "/share/jupyter"},
                                     {getenv("JUPYTER_DATA_DIR"), ""},
                                     {getenv("XDG_DATA_HOME"), "/jupyter"},
                                     {getenv("HOME"), "/.local/share/jupyter"}};
    for (size_t i = 0; i < CG_COUNT(places); i++) {
        if (places[i][0] && *places[i][0]) {
            snprintf(folder, PATH_MAX, "%s%s/kernels/%s", places[i][0], places[i][1], chosen.name);
            return true;
        }
    }
    cg_print_error("HOME is not set, so say where to install with --prefix DIR");
    return false;
}

/* A shell sets LD_PRELOAD, because the spec's own "env" would replace the server's. Returns NULL if
 * memory has run out. */
static json_t *build_spec(const char *self, const char *python, bool has_package) {
    json_t *variables = json_object();
    for (const cg_setting *setting = cg_setting_table; setting->variable; setting++) {
        const char *value = getenv(setting->variable);
        if (value && *value &&
            json_object_set_new(variables, setting->variable, cg_json_text(value)) != 0) {
            json_decref(variables);
            return NULL;
        }
    }
    json_t *command = json_pack(
        "[sssoosssss*]", "/bin/sh", "-c", "guard=$(\"$0\" env) && eval \"$guard\" && exec \"$@\"",
        cg_json_text(self), cg_json_text(python), "-m", "ipykernel_launcher", "-f",
        "{connection_file}", has_package ? "--ext=cudaguard" : NULL);
    return json_pack("{s:o, s:s++, s:s, s:o}", "argv", command, "display_name", "Python (",
                     chosen.name, ")", "language", "python", "env", variables);
}

static int install_kernel(char **operands) {
    (void)operands;
    char python[PATH_MAX];
    char folder[PATH_MAX];
    char self[PATH_MAX];
    bool has_package;
    if (!find_python(chosen.python, python, &has_package) || !choose_folder(folder) ||
        !cg_preload_library() || !realpath("/proc/self/exe", self))
        return CG_EXIT_COULD_NOT_WORK;
    char file[PATH_MAX];
    snprintf(file, sizeof file, "%s/kernel.json", folder);
    cg_buffer spec = {0};
    cg_put_document(&spec, build_spec(self, python, has_package));
    bool is_written =
        !spec.failed && cg_make_folder(folder) && cg_replace_file(file, spec.data, spec.length);
    if (is_written)
        printf("Installed %s\nIn a notebook, choose the kernel \"Python (%s)\".\n", file,
               chosen.name);
    else
        cg_print_error("cannot write %s: %m", file);
    if (is_written && !has_package)
        printf("For a cell's number and source in reports, install the Python package "
               "cudaguard\nfor %s, and run this command again.\n",
               python);
    cg_buffer_free(&spec);
    return is_written ? 0 : CG_EXIT_COULD_NOT_WORK;
}

const cg_command cg_command_jupyter = {
    .name = "jupyter",
    .summary = "install a Jupyter kernel that starts guarded",
    .usage = "cudaguard jupyter [OPTIONS]",
    .description =
        "Installs a Jupyter kernel that starts guarded. Choose it in a notebook, and a\n"
        "report appears under the cell. To remove it: jupyter kernelspec remove cudaguard",
    .options = options,
    .takes_settings = true,
    .operands = CG_NO_OPERANDS,
    .usage_status = CG_EXIT_COULD_NOT_WORK,
    .run = install_kernel,
};
