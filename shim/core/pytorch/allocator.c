#include "core/pytorch/allocator.h"

void cg_describe_torch_cache(const cg_memory_facts *memory, cg_finding *finding) {
    if (memory->cap) {
        cg_add_count(finding, "cap", memory->cap);
        cg_add_provisional_detail(finding, "memory", "a memory fraction limits PyTorch to %s",
                                  cg_size(memory->cap).text);
    }
    if (memory->knows_cache) {
        cg_add_count(finding, "allocated", memory->allocated);
        cg_add_count(finding, "reserved_unallocated", memory->unallocated);
        cg_add_provisional_detail(
            finding, "memory", "PyTorch has %s in tensors, and %s reserved but unused",
            cg_size(memory->allocated).text, cg_size(memory->unallocated).text);
    }
}

void cg_explain_torch_fragmentation(const cg_memory_facts *memory, cg_finding *finding) {
    finding->cause = CG_CAUSE_MEMORY_FRAGMENTED;
    cg_set_headline(finding,
                    "%s could not be allocated, although PyTorch has %s reserved but unused",
                    cg_size(memory->requested).text, cg_size(memory->unallocated).text);
    bool expands = cg_contains(memory->allocator_settings, "expandable_segments:True");
    /* On WSL2, some drivers fail to map expandable segments. */
    if (!expands && memory->can_expand && !memory->is_wsl) {
        cg_add_fix(finding, "That memory is in pieces too small for the request. Let them merge:");
        cg_add_fix(finding, "  export PYTORCH_CUDA_ALLOC_CONF=%s%sexpandable_segments:True",
                   memory->allocator_settings ? memory->allocator_settings : "",
                   memory->allocator_settings ? "," : "");
    } else {
        cg_add_fix(finding,
                   "That memory is in pieces too small for the request. Keep tensor sizes the same "
                   "from step to step, or call torch.cuda.empty_cache() between phases.");
    }
}
