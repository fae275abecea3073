#include "log/figures.h"

#include <stdlib.h>

#include "core/diagnose/architectures.h"

#define SMALLEST_USEFUL_PERCENT 10

static const char *captured_in_group(const cg_group *group, const char *name) {
    for (size_t i = 0; i < group->count; i++)
        if (cg_captured(group->items[i]->hit, name))
            return cg_captured(group->items[i]->hit, name);
    return NULL;
}

static int gpu_of(const cg_advice_input *input) {
    return cg_parse_capability(cg_string_evidence(input->finding, "compute_capability"));
}

static int architecture_of(const cg_advice_input *input) {
    const char *asked = captured_in_group(input->group, "architecture");
    return asked ? cg_parse_capability(asked) : gpu_of(input);
}

static const char *sm(const cg_advice_input *input) {
    return gpu_of(input) ? cg_arena_printf(&input->finding->arena, "%d", gpu_of(input)) : NULL;
}

static const char *oldest_toolkit(const cg_advice_input *input) {
    return cg_oldest_toolkit_for(architecture_of(input));
}

static const char *newest_toolkit(const cg_advice_input *input) {
    return architecture_of(input) ? cg_newest_toolkit_for(architecture_of(input)) : NULL;
}

static const char *share(const cg_advice_input *input) {
    const char *free_gib = captured_in_group(input->group, "free_gib");
    const char *total_gib = captured_in_group(input->group, "total_gib");
    double part = free_gib && total_gib ? strtod(free_gib, NULL) / strtod(total_gib, NULL) : 0;
    int percent = part > 0 && part <= 1 ? (int)(100 * part) - 1 : 0;
    return percent < SMALLEST_USEFUL_PERCENT
               ? NULL
               : cg_arena_printf(&input->finding->arena, "0.%02d", percent);
}

static const char *wheel(const cg_advice_input *input) {
    static const struct {
        const char *stem, *version, *wheel;
    } wheels[] = {{"libcublas", ".so.11", "nvidia-cublas-cu11"},
                  {"libcublas", ".so.12", "nvidia-cublas-cu12"},
                  {"libcudart", ".so.11.0", "nvidia-cuda-runtime-cu11"},
                  {"libcudart", ".so.12", "nvidia-cuda-runtime-cu12"},
                  {"libcudnn", ".so.8", "nvidia-cudnn-cu12==8.*"},
                  {"libcudnn", ".so.9", "nvidia-cudnn-cu12==9.*"},
                  {"libcudnn", ".so.9.1.0", "nvidia-cudnn-cu12==9.*"},
                  {"libcufft", ".so.11", "nvidia-cufft-cu12"},
                  {"libnvrtc.", ".so.12", "nvidia-cuda-nvrtc-cu12"}};
    const char *library = captured_in_group(input->group, "library");
    for (size_t i = 0; i < CG_COUNT(wheels); i++)
        if (cg_starts_with(library, wheels[i].stem) && cg_ends_with(library, wheels[i].version))
            return wheels[i].wheel;
    return NULL;
}

const char *cg_figure(const cg_advice_input *input, const char *name) {
    static const struct {
        const char *name;
        const char *(*work_out)(const cg_advice_input *);
    } derived[] = {{"sm", sm},
                   {"oldest_toolkit", oldest_toolkit},
                   {"newest_toolkit", newest_toolkit},
                   {"share", share},
                   {"wheel", wheel}};
    for (size_t i = 0; i < CG_COUNT(derived); i++)
        if (cg_equal(name, derived[i].name))
            return derived[i].work_out(input);
    const char *captured = captured_in_group(input->group, name);
    return captured ? captured : cg_string_evidence(input->finding, name);
}
