/* Checks each framework of a Python environment, in a process of its own. */
#include <stdlib.h>

#include "findings/json_values.h"
#include "log/conclude.h"
#include "machine/check_pytorch.h"
#include "machine/checks.h"
#include "machine/child.h"

static const char script[] = {
#include "ask_python.inc"
};

/* Returns the last whole line of the answer, or NULL. */
static json_t *run_script(const cg_checks *checks, const char *python, const char *subject,
                          cg_child *child) {
    *child = cg_run_probe(cg_execute,
                          (const void *)(const char *[]){python, "-B", "-c", script, subject, NULL},
                          checks->limit);
    json_t *last = NULL;
    char *rest;
    for (char *line = child->answer.data ? strtok_r(child->answer.data, "\n", &rest) : NULL; line;
         line = strtok_r(NULL, "\n", &rest)) {
        json_t *facts = json_loads(line, 0, NULL);
        json_decref(facts ? last : NULL);
        last = facts ? facts : last;
    }
    return last;
}

const char *cg_tensorflow_version(const json_t *python) {
    const json_t *packages = json_object_get(python, "packages");
    return cg_text_at(packages, "tensorflow_gpu") ? cg_text_at(packages, "tensorflow_gpu")
                                                  : cg_text_at(packages, "tensorflow");
}

static bool has_family(const cg_findings *findings, cg_cause_family family) {
    for (size_t i = 0; i < findings->count; i++)
        if (cg_family_of(findings->items[i]->cause) == family)
            return true;
    return false;
}

static bool repeats_machine_finding(const cg_checks *checks, const cg_finding *finding) {
    bool is_about_start = cg_family_of(finding->cause) == CG_FAMILY_DRIVER ||
                          cg_family_of(finding->cause) == CG_FAMILY_DEVICE;
    return (is_about_start && checks->driver.gpu_count == 0) ||
           (cg_family_of(finding->cause) == CG_FAMILY_IMAGE &&
            has_family(&checks->findings, CG_FAMILY_IMAGE));
}

static bool misses_gpu(const cg_checks *checks, const json_t *facts) {
    return checks->driver.gpu_count && json_is_false(json_object_get(facts, "sees_gpu"));
}

static bool has_failed(const cg_child *child) {
    return child->status || child->signal || child->timed_out;
}

/* The probe knows how the framework was built, whatever its messages say. A line that no rule knows
 * is of use only where nothing else shows why the GPU is missed. */
static bool is_credible(const cg_checks *checks, const json_t *facts, const cg_child *child,
                        const cg_finding *found) {
    if (found->cause == CG_CAUSE_FRAMEWORK_CPU_ONLY)
        return !json_object_get(facts, "built_with_cuda");
    if (found->cause == CG_CAUSE_LOG_UNRECOGNISED || found->certainty == CG_LIKELY)
        return misses_gpu(checks, facts) && !has_failed(child);
    return true;
}

/* Returns whether the messages explain a failure. */
static bool read_messages(cg_checks *checks, const json_t *python, const char *name,
                          const json_t *facts, const cg_child *child) {
    cg_findings read = {0};
    cg_explain_text(child->messages.data, &read);
    bool explained = false;
    for (size_t i = 0; i < read.count; i++) {
        cg_finding *found = read.items[i];
        if (found->severity != CG_ERROR || !is_credible(checks, facts, child, found))
            continue;
        explained = true;
        cg_finding *kept =
            repeats_machine_finding(checks, found) ? NULL : cg_add_finding(&checks->findings);
        if (!kept)
            continue;
        *kept = *found;
        found->arena = (cg_arena){0};
        cg_add_string(kept, "framework", name);
        if (kept->cause == CG_CAUSE_LIBRARY_MISSING)
            cg_complete_missing_library(
                &checks->libraries,
                cg_equal(name, "tensorflow") ? cg_tensorflow_version(python) : NULL, kept);
    }
    cg_free_findings(&read);
    return explained;
}

static void report_failed_probe(cg_checks *checks, const char *name, const json_t *facts,
                                cg_child *child) {
    cg_finding *finding = cg_add_check_finding(checks, CG_ERROR, CG_CAUSE_LIBRARY_FAILURE);
    if (!finding)
        return;
    const char *step = json_is_true(json_object_get(facts, "imports")) ? "using" : "importing";
    if (child->timed_out)
        cg_set_headline(finding, "%s %s did not finish in time", step, name);
    else if (child->signal)
        cg_set_headline(finding, "%s %s crashed: %s", step, name, strsignal(child->signal));
    else
        cg_set_headline(finding, "%s %s failed", step, name);
    cg_add_string(finding, "framework", name);
    char *output = child->messages.data;
    for (size_t end = child->messages.length; end > 0 && output[end - 1] == '\n';)
        output[--end] = '\0';
    if (output && *output)
        cg_add_detail(finding, "output", "%.300s",
                      strrchr(output, '\n') ? strrchr(output, '\n') + 1 : output);
    finding->fixes.count = 0;
    cg_add_fix(finding, child->timed_out
                            ? "If the machine is only slow, give --timeout more seconds."
                            : "Import it by hand to see the whole error. If it is damaged, install "
                              "it into a new environment.");
}

static void report_cpu_build(cg_checks *checks, const json_t *python, const char *name) {
    const json_t *packages = json_object_get(python, "packages");
    cg_finding *finding = cg_add_check_finding(checks, CG_ERROR, CG_CAUSE_FRAMEWORK_CPU_ONLY);
    if (!finding)
        return;
    cg_set_headline(finding, "this %s was built without CUDA", name);
    cg_add_string(finding, "framework", name);
    if (cg_equal(name, "jax")) {
        finding->headline = "this jax has no CUDA plug-in";
        finding->fixes.count = 0;
        cg_add_fix(finding, "Install it, with the libraries that it needs:");
        cg_add_fix(finding, "  pip install -U \"jax[cuda%d]\"",
                   checks->driver.cuda >= 13000 ? 13 : 12);
    }
    if (!cg_equal(name, "tensorflow") || !cg_text_at(packages, "tensorflow_gpu") ||
        !cg_text_at(packages, "tensorflow"))
        return;
    finding->headline = "the CPU-only tensorflow package has overwritten tensorflow-gpu";
    finding->fixes.count = 0;
    cg_add_fix(finding, "They install the same files. Remove both, and put back one:");
    cg_add_fix(finding,
               "  pip uninstall -y tensorflow tensorflow-gpu && pip install tensorflow-gpu==%s",
               cg_text_at(packages, "tensorflow_gpu"));
}

static json_t *check_framework(cg_checks *checks, const json_t *python, const char *name) {
    cg_child child;
    json_t *facts = run_script(checks, cg_text_at(python, "path"), name, &child);
    bool explained = read_messages(checks, python, name, facts, &child);
    cg_finding *finding = NULL;
    if (json_is_false(json_object_get(facts, "built_with_cuda")))
        report_cpu_build(checks, python, name);
    else if (!explained && has_failed(&child))
        report_failed_probe(checks, name, facts, &child);
    else if (!explained && misses_gpu(checks, facts))
        finding = cg_add_check_finding(checks, CG_ERROR, CG_CAUSE_DEVICE_NONE);
    if (finding)
        cg_set_headline(finding, "%s sees no GPU, although the driver does", name);
    cg_compare_torch_toolkit(checks, name, facts);
    cg_free_child(&child);
    return facts ? facts : json_pack("{s:s}", "name", name);
}

bool cg_check_python(cg_checks *checks) {
    const char *candidates[] = {checks->python ? checks->python : "python3",
                                checks->python ? NULL : "python"};
    json_t *python = NULL;
    for (size_t i = 0; i < CG_COUNT(candidates) && candidates[i] && !python; i++) {
        cg_child child;
        python = run_script(checks, candidates[i], "environment", &child);
        cg_free_child(&child);
    }
    if (!cg_text_at(python, "path")) {
        json_decref(python);
        return !checks->python;
    }
    json_object_set_new(checks->facts, "python", python);
    cg_check_packages(checks, python);
    cg_check_triton(checks, python);

    json_t *frameworks = json_array();
    size_t index;
    json_t *name;
    json_array_foreach(json_object_get(python, "frameworks"), index, name) {
        json_array_append_new(frameworks, check_framework(checks, python, json_string_value(name)));
    }
    json_object_set_new(python, "frameworks", frameworks);
    json_object_del(python, "packages");
    return true;
}
