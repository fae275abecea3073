/* cudaguard inspect: which GPUs these binaries run on. */
#include <stdio.h>

#include "binaries/scan.h"
#include "core/diagnose/architectures.h"
#include "core/diagnose/diagnose.h"
#include "core/report/json.h"
#include "findings/list.h"
#include "findings/unreadable.h"
#include "options.h"

typedef struct {
    bool json;
    int gpu; /* 0 if none was given */
    const char *gpu_name;
    cg_buffer files; /* as text or as JSON */
    cg_unreadable unreadable;
    cg_findings findings;
    size_t file_count, failing;
} inspection;

static void print_help(void) {
    puts("Usage: cudaguard inspect [--json] [--gpu GPU] PATH...\n\n"
         "Lists the GPU architectures in libraries, programs, objects, archives, wheels, and "
         "fatbin,\n"
         "cubin and PTX files. Folders are searched. It needs no GPU and no CUDA toolkit.\n\n"
         "  --gpu GPU  check each file against sm_86, 8.6 or a card's name, such as \"RTX 3080\"\n"
         "  --json     print JSON\n\n"
         "Exits 1 if a file cannot run on that GPU, or else 2 if a file could not be read.");
}

static const char *verdict_of(const cg_code *code, cg_coverage coverage) {
    return coverage.fails                     ? "fails"
           : coverage.running < code->modules ? "partial"
           : coverage.uncertain               ? "uncertain"
                                              : "runs";
}

static void add_finding(inspection *all, const char *path, const cg_code *code,
                        cg_coverage coverage) {
    cg_finding *finding = cg_add_finding(&all->findings);
    if (!finding)
        return;
    cg_facts facts = {.gpu = {.major = all->gpu / 10, .minor = all->gpu % 10},
                      .binary = {path, coverage.missing ? *coverage.missing : code->all,
                                 cg_probe_package(&finding->arena, path), code->uses_torch}};
    snprintf(facts.gpu.name, sizeof facts.gpu.name, "%s", all->gpu_name);
    cg_diagnose_binary(&facts, code->modules, coverage, finding);
}

static void put_json_archs(cg_buffer *out, const cg_arch_set *archs, cg_code_kind kind) {
    const char *separator = "";
    for (size_t i = 0; i < archs->count; i++) {
        if (cg_kind_of(archs->items[i]) != kind)
            continue;
        cg_buffer_printf(out, "%s\"%s\"", separator, cg_arch_name(archs->items[i]).text);
        separator = ", ";
    }
}

static void put_file_as_json(inspection *all, const char *path, const cg_code *code,
                             cg_coverage coverage) {
    cg_buffer *out = &all->files;
    cg_buffer_puts(out, out->length ? ",\n{\"path\": " : "\n{\"path\": ");
    cg_buffer_put_json(out, path);
    cg_buffer_puts(out, ", \"sass\": [");
    put_json_archs(out, &code->all, CG_SASS);
    cg_buffer_puts(out, "], \"ptx\": [");
    put_json_archs(out, &code->all, CG_PTX);
    cg_buffer_puts(out, "], \"lto\": [");
    put_json_archs(out, &code->all, CG_LTO);
    cg_buffer_printf(out, "], \"modules\": %zu", code->modules);
    if (all->gpu && code->modules)
        cg_buffer_printf(out, ", \"modules_running\": %zu, \"coverage\": \"%s\"", coverage.running,
                         verdict_of(code, coverage));
    cg_buffer_puts(out, "}");
}

/* Such as "sm_90a (4 of 456)", since a few modules do not make a library run on that GPU. */
static void put_shares(cg_buffer *out, const cg_code *code, cg_code_kind kind) {
    const char *label = kind == CG_PTX ? "  ptx    " : kind == CG_LTO ? "  lto    " : "  sass   ";
    for (size_t i = 0; i < code->all.count; i++) {
        if (cg_kind_of(code->all.items[i]) != kind)
            continue;
        size_t modules = cg_modules_with(code, code->all.items[i]);
        cg_buffer_printf(out, "%s %s", label, cg_arch_name(code->all.items[i]).text);
        if (modules == 0)
            cg_buffer_puts(out, " (no kernels)");
        else if (modules < code->modules)
            cg_buffer_printf(out, " (%zu of %zu)", modules, code->modules);
        label = "";
    }
    cg_buffer_puts(out, *label ? "" : "\n");
}

static void put_file_as_text(inspection *all, const char *path, const cg_code *code,
                             cg_coverage coverage) {
    cg_buffer *out = &all->files;
    cg_buffer_put_printable(out, path);
    cg_buffer_puts(out, code->all.count ? "\n" : "\n  no GPU code\n");
    put_shares(out, code, CG_SASS);
    put_shares(out, code, CG_PTX);
    put_shares(out, code, CG_LTO);
    if (all->gpu && code->modules)
        cg_buffer_printf(out, "  sm_%-4d %s: %zu of %zu module%s can run\n", all->gpu,
                         verdict_of(code, coverage), coverage.running, code->modules,
                         cg_plural(code->modules));
}

static void on_file(void *context, const char *path, const cg_code *code) {
    inspection *all = context;
    cg_coverage coverage = cg_coverage_of(code, all->gpu, 0);
    (all->json ? put_file_as_json : put_file_as_text)(all, path, code, coverage);
    all->file_count += code->modules > 0;
    all->failing += all->gpu && coverage.fails;
    if (all->gpu && (coverage.missing || coverage.uncertain))
        add_finding(all, path, code, coverage);
}

static void on_problem(void *context, const char *path, const char *problem) {
    inspection *all = context;
    cg_print_error("%s: %s", path, problem);
    cg_add_unreadable(&all->unreadable, path, problem);
}

static bool print_json(const inspection *all) {
    cg_buffer extra = {0};
    cg_buffer out = {0};
    cg_buffer_printf(&extra, "\"files\": [%s],\n", all->files.data ? all->files.data : "");
    cg_put_unreadable(&extra, &all->unreadable);
    cg_write_json(&out, all->findings.items, all->findings.count, extra.data);
    out.failed |= extra.failed || all->files.failed;
    cg_buffer_free(&extra);
    return cg_print_buffer(&out);
}

/* The list above says all there is to say of a partial file. */
static bool print_text(inspection *all) {
    cg_buffer *out = &all->files;
    cg_write_findings(out, &all->findings, false);
    if (out->length == 0 && all->unreadable.count == 0)
        cg_buffer_puts(out, "No file with GPU code was found.\n");
    if (all->gpu && all->file_count > 1)
        cg_buffer_printf(out, "\n%zu of %zu files with GPU code cannot run on sm_%d.\n",
                         all->failing, all->file_count, all->gpu);
    return cg_print_buffer(out);
}

/* Moves the paths to the front of argv, and returns how many there are, or -1. */
static int read_options(char **argv, inspection *all) {
    int paths = 0;
    bool options_ended = false;
    const char *value;
    for (char **next = argv + 1; *next; next++) {
        if (options_ended || (*next)[0] != '-') {
            argv[paths++] = *next;
        } else if (cg_equal(*next, "--")) {
            options_ended = true;
        } else if (cg_equal(*next, "--json")) {
            all->json = true;
        } else if (cg_take_option(&next, "--gpu", &value)) {
            if (!cg_read_gpu_option(value, &all->gpu, &all->gpu_name))
                return -1;
        } else {
            cg_print_error("inspect has no option %s. See cudaguard inspect --help.", *next);
            return -1;
        }
    }
    if (paths == 0)
        cg_print_error("inspect needs a file or a folder. See cudaguard inspect --help.");
    return paths;
}

int cg_command_inspect(int argc, char **argv) {
    if (argc > 1 && cg_is_help(argv[argc - 1])) {
        print_help();
        return 0;
    }
    inspection all = {0};
    int paths = read_options(argv, &all);
    if (paths <= 0)
        return CG_EXIT_COULD_NOT_WORK;
    cg_binary_scan scan = {on_file, on_problem, &all};
    for (int i = 0; i < paths; i++)
        cg_scan_path(&scan, argv[i]);
    cg_end_binary_scan(&scan);

    bool printed = all.json ? print_json(&all) : print_text(&all);
    cg_free_findings(&all.findings);
    cg_buffer_free(&all.files);
    cg_buffer_free(&all.unreadable.entries);
    if (all.failing)
        return CG_EXIT_FOUND_ERROR;
    return all.unreadable.count || !printed ? CG_EXIT_COULD_NOT_WORK : CG_EXIT_FOUND_NOTHING;
}
