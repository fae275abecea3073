#include "log/context.h"

#include <stdlib.h>

#include "core/diagnose/architectures.h"

#define NEWEST_GENERATION 120
#define OLDEST_IN_CURRENT_BUILDS 50

/* The files of an archive may be different jobs, so the hit's own comes first. */
static const cg_hit *find_context(const cg_hits *hits, const cg_hit *near, const char *capture) {
    const cg_hit *found = NULL;
    for (const cg_hit *hit = hits->hits; hit < hits->hits + hits->count; hit++) {
        if (hit->rule->weight != CG_CONTEXT ||
            !(capture ? !!cg_captured(hit, capture) : hit->rule->names_gpu))
            continue;
        if (hit->file == near->file)
            return hit;
        found = found ? found : hit;
    }
    return found;
}

static const char *captured_context(const cg_hits *hits, const cg_hit *near, const char *capture,
                                    cg_arena *arena) {
    const cg_hit *hit = find_context(hits, near, capture);
    return hit ? cg_arena_copy(arena, cg_captured(hit, capture)) : NULL;
}

static cg_traits traits_of(const cg_hits *hits, const cg_hit *hit) {
    cg_traits traits = hit->traits;
    for (cg_trait_kind kind = CG_APPLICATION; kind <= CG_TOOL; kind++)
        if (!cg_first_trait(traits, kind))
            traits |= hits->traits & cg_traits_of_kind(kind);
    return (traits & ~cg_traits_of_kind(CG_APPLICATION)) | cg_first_trait(traits, CG_APPLICATION);
}

cg_log_context cg_context_of(const cg_hits *hits, const cg_hit *hit, cg_finding *finding) {
    cg_arena *arena = &finding->arena;
    cg_log_context context = {
        .traits = traits_of(hits, hit),
        .capability = cg_parse_capability(captured_context(hits, hit, "capability", arena)),
        .driver = captured_context(hits, hit, "driver", arena),
        .driver_cuda = captured_context(hits, hit, "driver_cuda", arena),
        .toolkit = captured_context(hits, hit, "toolkit", arena),
        .pytorch = captured_context(hits, hit, "pytorch", arena)};
    const cg_hit *gpu = find_context(hits, hit, NULL);
    const char *model = gpu ? cg_captured(gpu, "model") : NULL;
    if (gpu)
        context.gpu_name =
            cg_arena_printf(arena, "%s%s%s", gpu->rule->text, model ? " " : "", model ? model : "");
    /* With two different GPUs, the first name and the first capability may not belong together. */
    int named = context.gpu_name ? cg_parse_gpu(context.gpu_name) : 0;
    context.capability = named ? named : context.capability;
    /* A wheel's tag has no point: cu121 is CUDA 12.1. */
    const char *tag = captured_context(hits, hit, "cuda_tag", arena);
    long number = tag ? strtol(tag, NULL, 10) : 0;
    if (number)
        context.build_cuda = cg_arena_printf(arena, "%ld.%ld", number / 10, number % 10);
    return context;
}

void cg_describe_context(const cg_log_context *context, cg_finding *finding) {
    char capability[32] = "";
    if (context->capability)
        snprintf(capability, sizeof capability, "%d.%d", context->capability / 10,
                 context->capability % 10);
    const char *framework = cg_trait_name(context->traits, CG_FRAMEWORK);
    const char *application = cg_trait_name(context->traits, CG_APPLICATION);
    const struct {
        const char *key, *label, *text;
    } parts[] = {{"application", "", application ? application : framework},
                 {"platform", "", cg_trait_name(context->traits, CG_PLATFORM)},
                 {"gpu_name", "", context->gpu_name},
                 {"compute_capability", "compute capability ", capability},
                 {"driver_version", "driver ", context->driver},
                 {"driver_cuda", "a driver for CUDA ", context->driver_cuda},
                 {"toolkit_version", "nvcc ", context->toolkit},
                 {"pytorch_version", "torch ", context->pytorch},
                 {"build_cuda", "built with CUDA ", context->build_cuda}};
    cg_buffer row = {0};
    for (size_t i = 0; i < CG_COUNT(parts); i++) {
        if (!parts[i].text || !parts[i].text[0] || cg_has_evidence(finding, parts[i].key))
            continue;
        cg_add_string(finding, parts[i].key, parts[i].text);
        cg_buffer_printf(&row, "%s%s%s", row.length ? ", " : "", parts[i].label, parts[i].text);
    }
    if (row.data)
        cg_add_detail(finding, "job", "%s", row.data);
    cg_buffer_free(&row);
}

cg_cause_id cg_image_cause_from(const cg_log_context *context) {
    int gpu = context->capability;
    if (!gpu)
        return CG_CAUSE_IMAGE_MISSING;
    const char *built = context->build_cuda;
    const char *oldest = cg_oldest_toolkit_for(gpu - gpu % 10);
    const char *newest = cg_newest_toolkit_for(gpu);
    /* No build can be too new for the newest generation. */
    if (gpu >= NEWEST_GENERATION || (built && oldest && strverscmp(built, oldest) < 0))
        return CG_CAUSE_IMAGE_GPU_TOO_NEW;
    if (gpu < OLDEST_IN_CURRENT_BUILDS || (built && newest && strverscmp(built, newest) > 0))
        return CG_CAUSE_IMAGE_GPU_TOO_OLD;
    return CG_CAUSE_IMAGE_MISSING;
}
