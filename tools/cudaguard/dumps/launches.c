#include "dumps/launches.h"

#include <stdlib.h>

#include "core/stack/demangle.h"
#include "core/stack/user_frame.h"
#include "findings/hangs.h"

#define MAX_SITES 256 /* since finding a site's line takes time */

typedef enum { IS_OTHER_KERNEL, MAY_HOLD_KERNEL, IS_KERNEL } fit;

/* A graph launch has no kernel's name, and may have run any. */
static fit fit_of(cg_journal_reader journal, const cg_site_item *site, const char *kernel) {
    const char *name = cg_read_text(journal, site->kernel_name);
    if (site->is_copy && kernel)
        return IS_OTHER_KERNEL;
    if (!name || !kernel)
        return MAY_HOLD_KERNEL;
    cg_arena scratch = {0};
    bool is_same = cg_equal(cg_demangle(&scratch, name), kernel);
    cg_arena_free(&scratch);
    return is_same ? IS_KERNEL : IS_OTHER_KERNEL;
}

static bool is_listed(const cg_launch_match *match, const cg_suspect *launch) {
    for (const cg_suspect *one = match->suspects; one < match->suspects + match->count; one++)
        if (cg_is_same_place(&one->site, &launch->site) &&
            (cg_equal(one->kernel, launch->kernel) || (!one->kernel && !launch->kernel)))
            return true;
    return false;
}

static void add_launch(cg_arena *arena, cg_journal_reader journal, const cg_site_item *site,
                       cg_launch_match *match) {
    cg_suspect launch = cg_describe_site(arena, journal, site);
    /* One native line may serve many Python lines, and the report names both. */
    bool has_other_caller = match->best && launch.site.module &&
                            site->backtrace.python != match->best->backtrace.python;
    if (is_listed(match, &launch) && !has_other_caller)
        return;
    match->best = match->best ? match->best : site;
    match->suspects[match->count++] = launch;
}

cg_launch_match cg_match_launches(cg_arena *arena, cg_journal_reader journal, const char *kernel) {
    cg_launch_match match = {
        .suspects = cg_arena_alloc(arena, CG_MAX_DUMP_SUSPECTS * sizeof *match.suspects)};
    size_t count;
    size_t described = 0;
    cg_pending_launch *pending = cg_list_pending_launches(journal, &count);
    match.has_unrecorded = !pending || cg_has_unrecorded_launches(journal.header);
    cg_load_demangler();
    for (fit wanted = IS_KERNEL; match.suspects && wanted != IS_OTHER_KERNEL; wanted--) {
        bool is_first_fit = match.count == 0;
        for (size_t i = 0; pending && i < count; i++) {
            const cg_site_item *site = pending[i].site;
            if (site && fit_of(journal, site, kernel) != wanted)
                continue;
            if (site && match.count < CG_MAX_DUMP_SUSPECTS && described++ < MAX_SITES)
                add_launch(arena, journal, site, &match);
            else
                match.has_unrecorded = true;
        }
        for (size_t i = 1; is_first_fit && i < match.count; i++)
            match.is_tied |= !cg_is_same_place(&match.suspects[0].site, &match.suspects[i].site);
    }
    free(pending);
    return match;
}

static void explain_doubt(cg_journal_reader journal, const cg_launch_match *match,
                          cg_finding *finding) {
    if (match->has_unrecorded)
        cg_add_note(finding,
                    "Some launches are not in the journal, and any of them may be the cause. To "
                    "see each, run in sync mode, without CUDAGUARD_SYNC_AFTER or "
                    "CUDAGUARD_KERNELS.");
    else if (match->count == 0)
        cg_add_note(finding, "The line that launched the kernel is not known: no launch that "
                             "cudaguard saw fits it.");
    else if (journal.header->mode == CG_MODE_TRACE + 1)
        cg_add_fix(finding, "To settle which launch it was, run again with --mode sync.");
    else
        cg_add_note(finding, "These launches were running at the same time, and a fault stops "
                             "them all.");
}

void cg_locate_launch(cg_journal_reader journal, const cg_launch_match *match,
                      cg_finding *finding) {
    if (match->best)
        finding->certainty = cg_is_exact_match(match) ? CG_EXACT : CG_LIKELY;
    if (match->best && !match->is_tied) {
        cg_backtrace *backtrace = cg_read_backtrace(journal, match->best);
        cg_locate(finding, backtrace, true);
        cg_release_backtrace(backtrace);
    }
    if (cg_is_exact_match(match))
        return;
    finding->suspects = match->suspects;
    finding->suspect_count = match->count;
    explain_doubt(journal, match, finding);
}
