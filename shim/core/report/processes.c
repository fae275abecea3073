#include "core/report/processes.h"

#define MAX_RANGES 8

void cg_put_processes(cg_buffer *out, const cg_finding *finding) {
    const cg_process_id *all = finding->processes;
    size_t count = finding->process_count;
    bool are_ranks = true;
    for (size_t i = 0; i < count; i++)
        are_ranks = are_ranks && all[i].has_rank;
    if (count > 1 && (!are_ranks || all[0].rank == all[count - 1].rank)) {
        cg_buffer_printf(out, "%zu processes", count);
        if (are_ranks)
            cg_buffer_printf(out, " of rank %d", all[0].rank);
        return;
    }
    if (count <= 1 && finding->has_rank)
        cg_buffer_printf(out, "rank %d", finding->rank);
    size_t first = 0;
    for (size_t ranges = 0; count > 1 && first < count && ranges < MAX_RANGES; ranges++) {
        size_t last = first;
        while (last + 1 < count && (int64_t)all[last + 1].rank - all[last].rank <= 1)
            last++;
        cg_buffer_printf(out, "%s%d", first ? ", " : "ranks ", all[first].rank);
        if (all[last].rank != all[first].rank)
            cg_buffer_printf(out, "-%d", all[last].rank);
        first = last + 1;
    }
    if (count > 1 && first < count)
        cg_buffer_printf(out, " and %zu more", count - first);
}

void cg_put_processes_aside(cg_buffer *out, const cg_finding *finding) {
    if (!finding->has_rank && finding->process_count <= 1)
        return;
    cg_buffer_puts(out, " (");
    cg_put_processes(out, finding);
    cg_buffer_puts(out, ")");
}
