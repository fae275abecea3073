#include "state/forward_sites.h"

#include <stdlib.h>

#include "core/pytorch/autograd_nodes.h"
#include "state/callsite_cache.h"

/* One word, so that another thread reads a node's number and its site together. */
static uint64_t entry_of(uint64_t node, cg_item site) {
    return node << 32 | site;
}

/* PyTorch may be imported late, but then the thread launches new kernels. */
static bool finds_counter(cg_thread *thread) {
    cg_forward_sites *forward = &thread->forward;
    size_t known_kernels = forward->count_nodes ? 0 : thread->kernels.count;
    if (forward->generation != cg_unload_generation || forward->known_kernels != known_kernels) {
        forward->generation = cg_unload_generation;
        forward->count_nodes = cg_find_node_counter();
        forward->known_kernels = forward->count_nodes ? 0 : known_kernels;
    }
    return forward->count_nodes != NULL;
}

void cg_note_forward_launch(const cg_call *call) {
    cg_forward_sites *forward = &call->thread->forward;
    uint64_t count = finds_counter(call->thread) ? forward->count_nodes() : 0;
    if (count == 0 || count == forward->node_count)
        return;
    forward->node_count = count;
    if (!forward->entries)
        forward->entries = calloc(CG_FORWARD_SITES, sizeof *forward->entries);
    const cg_cached_site *site = forward->entries ? cg_site_of_call(call, 0) : NULL;
    if (site)
        atomic_store_explicit(&forward->entries[(count - 1) % CG_FORWARD_SITES],
                              entry_of(count - 1, site->site), memory_order_release);
}

cg_item cg_forward_site_of(const cg_thread *thread, uint64_t node) {
    const _Atomic uint64_t *entries = thread->forward.entries;
    uint64_t entry = entries ? entries[node % CG_FORWARD_SITES] : 0;
    return entry == entry_of(node, (cg_item)entry) ? (cg_item)entry : 0;
}
