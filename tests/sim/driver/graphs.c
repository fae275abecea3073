/* Graphs, whose nodes run one after another. A destroyed one's handle comes back at once. */
#include "driver/sim.h"

static CUgraph free_graphs[2];

CUgraph sim_new_graph(bool is_executable) {
    CUgraph graph =
        free_graphs[is_executable] ? free_graphs[is_executable] : sim_allocate(sizeof *graph);
    free_graphs[is_executable] = graph->next_free;
    *graph = (struct CUgraph_st){0};
    return graph;
}

void sim_add_to_graph(CUgraph graph, work *item) {
    *(graph->first ? &graph->last->next : &graph->first) = item;
    graph->last = item;
    graph->count++;
}

static work *copy_of(const work *item) {
    work *copy = sim_new_work(NULL, item->extra_size);
    memcpy(copy, item, sizeof *item + item->extra_size);
    copy->next = NULL;
    return copy;
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode *nodes, size_t *count) {
    size_t index = 0;
    for (work *item = graph->first; nodes && item && index < *count; item = item->next)
        nodes[index++] = (CUgraphNode)item;
    *count = nodes ? index : graph->count;
    return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph,
                                     unsigned long long flags) {
    (void)flags;
    ENTER();
    CUgraph copy = sim_new_graph(true);
    for (const work *item = graph->first; item; item = item->next)
        sim_add_to_graph(copy, copy_of(item));
    *executable = (CUgraphExec)copy;
    return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
    ENTER();
    for (const work *item = ((CUgraph)executable)->first; item; item = item->next)
        TRY(sim_submit(sim_stream(stream), copy_of(item)));
    return sim_finish_launch(sim_stream(stream));
}

static CUresult destroy(CUgraph graph, bool is_executable) {
    LOCKED();
    while (graph->first) {
        work *item = graph->first;
        graph->first = item->next;
        free(item);
    }
    graph->next_free = free_graphs[is_executable];
    free_graphs[is_executable] = graph;
    return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph graph) {
    return destroy(graph, false);
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
    return destroy((CUgraph)executable, true);
}

CUresult cuGraphCreate(CUgraph *graph, unsigned flags) {
    (void)flags;
    LOCKED();
    *graph = sim_new_graph(false);
    return CUDA_SUCCESS;
}

CUresult cuGraphAddKernelNode_v2(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                                 size_t count, const CUDA_KERNEL_NODE_PARAMS *launch) {
    (void)after, (void)count;
    ENTER();
    CUlaunchConfig shape = {launch->gridDimX,      launch->gridDimY,  launch->gridDimZ,
                            launch->blockDimX,     launch->blockDimY, launch->blockDimZ,
                            launch->sharedMemBytes};
    work *item;
    TRY(sim_new_launch(&shape, launch->func, launch->kernelParams, &item));
    sim_add_to_graph(graph, item);
    *node = (CUgraphNode)item;
    return CUDA_SUCCESS;
}
