/* cudaguard inspect: which GPUs these binaries run on. */
#include <stdio.h>

#include "binaries/scan.h"
#include "cmd/commands.h"
#include "cmd/output.h"
#include "core/diagnose/architectures.h"
#include "core/diagnose/diagnose.h"

static struct {
    bool json;
    int gpu; /* 0 if none was given */
    const char *gpu_name;
} chosen;

static bool parse_gpu(const char *value) {
    return cg_read_gpu_option(value, &chosen.gpu, &chosen.gpu_name);
}

static const cg_option options[] = {
    {"gpu", "GPU", "check each file against sm_86, 8.6 or a card's name, such as \"RTX 3080\"",
     .parse = parse_gpu},
    {"json", NULL, "print JSON", .flag = &chosen.json},
    {0},
};

typedef struct {
    cg_buffer out;
    json_t *files, *unreadable;
    cg_findings findings;
    size_t file_count, failing_count, unreadable_count;
} inspection;

static const char *coverage_name(const cg_code *code, cg_coverage coverage) {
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
    cg_facts facts = {.gpu = {.major = chosen.gpu / 10, .minor = chosen.gpu % 10},
                      .binary = {path, coverage.missing ? *coverage.missing : code->all,
                                 cg_probe_package(&finding->arena, path), code->uses_torch}};
    snprintf(facts.gpu.name, sizeof facts.gpu.name, "%s", chosen.gpu_name);
    cg_diagnose_binary(&facts, code->modules, coverage, finding);
}

/* Returns NULL if memory has run out. */
static json_t *archs_as_json(const cg_arch_set *archs, cg_code_kind kind) {
    json_t *names = json_array();
    for (size_t i = 0; i < archs->count; i++) {
        if (cg_kind_of(archs->items[i]) == kind &&
            json_array_append_new(names, json_string(cg_arch_name(archs->items[i]).text)) != 0) {
            json_decref(names);
            return NULL;
        }
    }
    return names;
}

static void put_file_as_json(inspection *all, const char *path, const cg_code *code,
                             cg_coverage coverage) {
    json_t *file =
        json_pack("{s:o, s:o, s:o, s:o, s:I}", "path", cg_json_text(path), "sass",
                  archs_as_json(&code->all, CG_SASS), "ptx", archs_as_json(&code->all, CG_PTX),
                  "lto", archs_as_json(&code->all, CG_LTO), "modules", (json_int_t)code->modules);
    if (chosen.gpu && code->modules)
        all->out.failed |=
            json_object_set_new(file, "modules_running",
                                json_integer((json_int_t)coverage.running)) ||
            json_object_set_new(file, "coverage", json_string(coverage_name(code, coverage)));
    all->out.failed |= json_array_append_new(all->files, file) != 0;
}

/* Writes "sm_90a (4 of 456)", since a few modules do not make a library run on that GPU. */
static void put_archs(cg_buffer *out, const cg_code *code, cg_code_kind kind) {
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
    cg_buffer *out = &all->out;
    cg_buffer_put_printable(out, path);
    cg_buffer_puts(out, code->all.count ? "\n" : "\n  no GPU code\n");
    put_archs(out, code, CG_SASS);
    put_archs(out, code, CG_PTX);
    put_archs(out, code, CG_LTO);
    if (chosen.gpu && code->modules)
        cg_buffer_printf(out, "  sm_%-4d %s: %zu of %zu module%s can run\n", chosen.gpu,
                         coverage_name(code, coverage), coverage.running, code->modules,
                         cg_plural(code->modules));
}

static void on_file(void *context, const char *path, const cg_code *code) {
    inspection *all = context;
    cg_coverage coverage = cg_coverage_of(code, chosen.gpu, 0);
    (chosen.json ? put_file_as_json : put_file_as_text)(all, path, code, coverage);
    all->file_count += code->modules > 0;
    all->failing_count += chosen.gpu && coverage.fails;
    if (chosen.gpu && (coverage.missing || coverage.uncertain))
        add_finding(all, path, code, coverage);
}

static void on_problem(void *context, const char *path, const char *problem) {
    inspection *all = context;
    cg_print_error("%s: %s", path, problem);
    all->unreadable_count++;
    json_t *entry =
        json_pack("{s:o, s:o}", "path", cg_json_text(path), "problem", cg_json_text(problem));
    all->out.failed |= json_array_append_new(all->unreadable, entry) != 0;
}

static bool print_json(inspection *all) {
    cg_put_findings_json(
        &all->out, &all->findings,
        json_pack("{s:O, s:O}", "files", all->files, "unreadable", all->unreadable));
    return cg_print_buffer(&all->out);
}

/* Notes are left out, because the list of files already shows which are partial. */
static bool print_text(inspection *all) {
    cg_buffer *out = &all->out;
    cg_write_findings(out, &all->findings, false);
    if (out->length == 0 && all->unreadable_count == 0)
        cg_buffer_puts(out, "No file with GPU code was found.\n");
    if (chosen.gpu && all->file_count > 1)
        cg_buffer_printf(out, "\n%zu of %zu files with GPU code cannot run on sm_%d.\n",
                         all->failing_count, all->file_count, chosen.gpu);
    return cg_print_buffer(out);
}

static int inspect(char **paths) {
    if (!paths[0]) {
        cg_print_error("inspect needs a file or a folder. See cudaguard inspect --help.");
        return CG_EXIT_COULD_NOT_WORK;
    }
    inspection all = {.files = json_array(), .unreadable = json_array()};
    cg_binary_scan scan = {on_file, on_problem, &all};
    for (; *paths; paths++)
        cg_scan_path(&scan, *paths);
    cg_end_binary_scan(&scan);

    bool printed = chosen.json ? print_json(&all) : print_text(&all);
    cg_free_findings(&all.findings);
    json_decref(all.files);
    json_decref(all.unreadable);
    return cg_exit_status(all.failing_count > 0, printed && all.unreadable_count == 0);
}

const cg_command cg_command_inspect = {
    .name = "inspect",
    .summary = "say which GPUs these binaries run on",
    .usage = "cudaguard inspect [--json] [--gpu GPU] PATH...",
    .description =
        "Lists the GPU architectures in libraries, programs, objects, and fatbin, cubin\n"
        "and PTX files. It searches folders, wheels, and zip, tar, .conda and .deb files.\n"
        "The PATH - is standard input. It needs no GPU and no CUDA toolkit.",
    .footer = "Exits 1 if a file cannot run on that GPU, or else 2 if a file could not be read.",
    .options = options,
    .operands = CG_PATHS,
    .usage_status = CG_EXIT_COULD_NOT_WORK,
    .run = inspect,
};
