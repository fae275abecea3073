#include "errors/failed_binary.h"

#include <stdlib.h>

#include "core/diagnose/architectures.h"
#include "core/pytorch/modules.h"
#include "core/stack/symbols.h"

static void read_file(const char *path, cg_code *code) {
    cg_bytes file = {0};
    code->is_mapped = true;
    if (path && cg_map_file(path, &file))
        cg_read_code(file, code);
    cg_unmap_file(&file);
}

void cg_describe_failed_binary(cg_failure *failure) {
    cg_arena *arena = &failure->finding->arena;
    const cg_facts *facts = &failure->facts;
    cg_binary_facts binary = {0};
    cg_code *code = calloc(1, sizeof *code);
    if (!code)
        return;
    const void *image = failure->image;
    if (image) {
        cg_module module;
        if (!cg_read_loaded_image(image, code))
            binary.archs = code->all;
        binary.file = cg_module_path(arena, image);
        binary.uses_torch = cg_module_at(image, &module) && cg_module_uses_pytorch(&module);
    } else if (failure->path || failure->hook->driver_layer) {
        /* A static runtime is linked into the same file as its kernels. */
        binary.file = failure->path ? cg_arena_copy(arena, failure->path)
                                    : cg_module_path(arena, failure->caller);
        read_file(binary.file, code);
        cg_coverage coverage =
            cg_coverage_of(code, facts->gpu.major * 10 + facts->gpu.minor, facts->driver_version);
        if (coverage.missing)
            binary.archs = *coverage.missing;
        binary.uses_torch = code->uses_torch;
    }
    free(code);
    if (binary.archs.count == 0)
        return;
    if (binary.file)
        binary.package = cg_probe_package(arena, binary.file);
    failure->facts.binary = binary;
}
