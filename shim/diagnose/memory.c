/* Allocations that failed. */
#include "diagnose/diagnose.h"

void cg_diagnose_memory(const cg_facts *facts, cg_finding *finding) {
    const cg_memory_facts *memory = &facts->memory;
    if (memory->requested)
        cg_add_count(finding, "requested", memory->requested);
    if (memory->is_host) {
        cg_set_headline(finding, "%s of pinned host memory could not be allocated",
                        cg_size(memory->requested).text);
        cg_add_fix(finding, "This is the machine's memory, not the GPU's. Pin less of it.");
        return;
    }
    if (memory->total) {
        cg_add_count(finding, "free", memory->free);
        cg_add_count(finding, "total", memory->total);
    }
    if (memory->total && memory->requested > memory->total) {
        finding->cause = "memory.huge-request";
        cg_set_headline(finding, "one request for %s is larger than the whole GPU (%s)",
                        cg_size(memory->requested).text, cg_size(memory->total).text);
        cg_add_fix(finding, "Check the sizes on this line.");
        return;
    }
    if (memory->total && memory->requested)
        cg_set_headline(finding, "out of GPU memory: %s requested, %s of %s free",
                        cg_size(memory->requested).text, cg_size(memory->free).text,
                        cg_size(memory->total).text);
    cg_add_fix(finding, "Use a smaller batch or model, and see nvidia-smi for other processes.");
}
