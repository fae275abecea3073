#include "core/stack/candidates.h"

#include "core/stack/source.h"

void cg_add_candidate(cg_candidates *all, cg_frame line) {
    for (size_t i = 0; i < all->count; i++)
        if (cg_is_same_place(&all->lines[i], &line))
            return;
    if (all->count < CG_MAX_CANDIDATES)
        all->lines[all->count++] = line;
}

cg_frame cg_as_site(cg_arena *arena, const cg_frame *frame) {
    if (!frame)
        return (cg_frame){0};
    cg_frame site = *frame;
    site.folded = false;
    site.source = cg_source_line(arena, site.file, site.line);
    return site;
}

void cg_name_candidates(cg_finding *finding, const cg_candidates *all) {
    cg_arena *arena = &finding->arena;
    if (all->count)
        finding->site = cg_as_site(arena, &all->lines[0]);
    if (finding->certainty != CG_EXACT)
        return;
    finding->certainty = CG_LIKELY;
    finding->suspects = all->count ? cg_arena_alloc(arena, all->count * sizeof(cg_suspect)) : NULL;
    finding->suspect_count = finding->suspects ? all->count : 0;
    for (size_t i = 0; i < finding->suspect_count; i++)
        finding->suspects[i] = (cg_suspect){finding->kernel, cg_as_site(arena, &all->lines[i])};
}
