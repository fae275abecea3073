/* doctor's facts, as text. */
#include <stdarg.h>

#include "core/report/text.h"
#include "findings/json_values.h"
#include "machine/checks.h"

static const char *text_or(const json_t *object, const char *key, const char *otherwise) {
    const char *text = cg_text_at(object, key);
    return text ? text : otherwise;
}

static bool is(const json_t *object, const char *key) {
    return json_is_true(json_object_get(object, key));
}

static long number(const json_t *object, const char *key) {
    return (long)cg_number_at(object, key);
}

static cg_short_text limit_at(const json_t *object, const char *key) {
    return cg_text_at(object, key) ? (cg_short_text){"unlimited"}
                                   : cg_size((uint64_t)number(object, key));
}

CG_PRINTF(3) static void row(cg_buffer *out, const char *label, const char *format, ...) {
    char text[2 * PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    cg_write_row(out, label, text, &(cg_text_style){0});
}

static void write_machine(cg_buffer *out, const json_t *facts) {
    const json_t *driver = json_object_get(facts, "driver");
    const json_t *nvcc = json_object_get(facts, "nvcc");
    const char *kind = text_or(driver, "kind", "");
    cg_buffer_puts(out, "Machine\n");
    row(out, "system", "Linux%s%s", is(facts, "container") ? ", in a container" : "",
        is(facts, "wsl2") ? ", on WSL2" : "");
    if (text_or(driver, "cuda", NULL))
        row(out, "driver", "%s, for CUDA up to %s", text_or(driver, "version", "version unknown"),
            text_or(driver, "cuda", ""));
    row(out, "libcuda", "%s%s", text_or(driver, "library", "none loads"),
        cg_equal(kind, "stub")     ? " (the toolkit's stub)"
        : cg_equal(kind, "compat") ? " (a forward-compatibility copy)"
                                   : "");
    size_t index;
    json_t *item;
    json_array_foreach(json_object_get(facts, "gpus"), index, item) {
        row(out, "gpu", "%zu: %s, compute capability %s, %s", index,
            text_or(item, "name", "unnamed"), text_or(item, "compute_capability", ""),
            cg_size((uint64_t)number(item, "memory")).text);
    }
    if (nvcc)
        row(out, "nvcc", "CUDA %s (%s)", text_or(nvcc, "version", ""), text_or(nvcc, "path", ""));
    else
        row(out, "nvcc", "none, which matters only for building CUDA code");
    const json_t *shared = json_object_get(facts, "shared_memory");
    row(out, "shm", "/dev/shm: %s, with %s free", limit_at(shared, "total").text,
        limit_at(shared, "free").text);
    row(out, "memlock", "%s", limit_at(facts, "locked_memory").text);
    const char *name;
    json_object_foreach(json_object_get(facts, "variables"), name, item) {
        row(out, "env", "%s=%s", name, json_string_value(item));
    }
}

static void write_framework(cg_buffer *out, const json_t *framework) {
    const char *name = text_or(framework, "name", "");
    if (!is(framework, "imports")) {
        row(out, name, "cannot be imported");
        return;
    }
    row(out, name, "%s%s%s", text_or(framework, "version", ""),
        text_or(framework, "cuda", NULL) ? ", with CUDA " : "", text_or(framework, "cuda", ""));
    cg_buffer built = {0};
    size_t index;
    json_t *arch;
    json_array_foreach(json_object_get(framework, "architectures"), index, arch) {
        cg_buffer_printf(&built, " %s", json_is_string(arch) ? json_string_value(arch) : "?");
    }
    if (built.data)
        row(out, "", "built for%s", built.data);
    cg_buffer_free(&built);
    long count = number(framework, "device_count");
    if (is(framework, "sees_gpu"))
        row(out, "", "sees %ld GPU%s, and uses GPU %ld; a tiny kernel %s", count,
            cg_plural((uint64_t)count), number(framework, "current_device"),
            is(framework, "kernel_runs") ? "runs" : "does not run");
    else
        row(out, "", "sees no GPU");
}

static void write_python(cg_buffer *out, const json_t *facts) {
    const json_t *python = json_object_get(facts, "python");
    const json_t *binaries = json_object_get(facts, "binaries");
    cg_buffer_puts(out, "\nPython\n");
    if (!python) {
        row(out, "python", "none was found; name one with --python");
        return;
    }
    row(out, "python", "%s (%s)", text_or(python, "version", ""), text_or(python, "path", ""));
    size_t index;
    json_t *framework;
    json_array_foreach(json_object_get(python, "frameworks"), index, framework) {
        write_framework(out, framework);
    }
    const json_t *triton = json_object_get(python, "triton");
    if (triton)
        row(out, "triton", "its compiler is %s; Python.h is %sin %s",
            text_or(triton, "compiler", "missing"), is(triton, "has_headers") ? "" : "not ",
            text_or(triton, "include", ""));
    row(out, "files", "%ld with GPU code, %s", number(binaries, "with_gpu_code"),
        is(binaries, "checked") ? "checked against the GPU" : "not checked: name a GPU with --gpu");
    if (number(binaries, "unreadable"))
        row(out, "", "%ld could not be read: cudaguard inspect names them",
            number(binaries, "unreadable"));
}

void cg_write_facts(cg_buffer *out, const json_t *facts) {
    write_machine(out, facts);
    write_python(out, facts);
    cg_buffer_puts(out, "\nTo build extensions\n");
    const char *name;
    json_t *value;
    json_object_foreach(json_object_get(facts, "build_variables"), name, value) {
        cg_buffer_printf(out, "  export %s=%s\n", name, json_string_value(value));
    }
    if (json_object_size(json_object_get(facts, "build_variables")) == 0)
        cg_buffer_puts(out, "  No GPU is visible, so TORCH_CUDA_ARCH_LIST, TCNN_CUDA_ARCHITECTURES "
                            "or CUDAARCHS must be set\n"
                            "  by hand. For their values: cudaguard doctor --gpu \"RTX 3080\"\n");
}
