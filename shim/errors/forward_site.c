#include "errors/forward_site.h"

#include "core/journal/writer.h"
#include "core/pytorch/autograd_nodes.h"
#include "core/stack/user_frame.h"
#include "state/forward_sites.h"

static cg_frame line_on_thread(const cg_thread *thread, uint64_t node, cg_finding *finding) {
    cg_journal_reader journal = cg_own_reader();
    cg_backtrace *forward =
        cg_read_backtrace(journal, cg_read_site(journal, cg_forward_site_of(thread, node)));
    cg_frame line = {0};
    if (forward && cg_match_forward(forward, finding)) {
        /* An extension's C++ line says less here than the model's line. */
        line = forward->python.count ? cg_rough_site_of(&finding->arena, forward)
                                     : cg_site_of(&finding->arena, forward, NULL, true);
    }
    cg_release_backtrace(forward);
    return line;
}

void cg_find_forward_site(uint64_t node, cg_finding *finding) {
    /* Each thread counts its own nodes, so several may have made one with this number. */
    cg_frame found = {0};
    for (const cg_thread *thread = cg_first_thread(); thread; thread = thread->next) {
        cg_frame line = line_on_thread(thread, node, finding);
        if (line.file && found.file && !cg_is_same_place(&line, &found))
            return;
        found = line.file ? line : found;
    }
    finding->forward_site = found;
}
