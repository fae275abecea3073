#include "core/stack/flow_graph.h"

#include <stdlib.h>

#define MAX_CODE_BYTES (1 << 20)

static cg_bytes code_in(const cg_elf *elf, cg_range range) {
    Elf64_Shdr section;
    for (size_t i = 0; cg_elf_section(elf, i, &section); i++)
        if (section.sh_flags & SHF_EXECINSTR && range.start - section.sh_addr < section.sh_size)
            return cg_slice(cg_elf_content(elf, &section), range.start - section.sh_addr,
                            range.end - range.start);
    return (cg_bytes){0};
}

/* Returns the number of instructions, or 0, and stores them unless `nodes` is NULL. */
static size_t decode(const cg_elf *elf, const cg_function *function, cg_node *nodes,
                     size_t capacity) {
    size_t count = 0;
    size_t bytes = 0;
    for (size_t i = 0; i < function->range_count; i++) {
        cg_range range = function->ranges[i];
        cg_bytes code = code_in(elf, range);
        if (!code.data || (bytes += code.size) > MAX_CODE_BYTES)
            return 0;
        for (size_t at = 0; at < code.size; count++) {
            cg_instruction one = cg_decode_instruction(
                elf->header.e_machine, cg_slice(code, at, code.size - at), range.start + at);
            if (one.size == 0 || count == capacity)
                return 0;
            if (nodes)
                nodes[count].instruction = one;
            at += one.size;
        }
    }
    return count;
}

static int by_address(const void *left, const void *right) {
    uint64_t a = ((const cg_node *)left)->instruction.address;
    uint64_t b = ((const cg_node *)right)->instruction.address;
    return (a > b) - (a < b);
}

static int compare_with_address(const void *key, const void *node) {
    uint64_t address = *(const uint64_t *)key;
    const cg_instruction *one = &((const cg_node *)node)->instruction;
    return address < one->address ? -1 : address - one->address >= one->size;
}

cg_node *cg_node_at(const cg_flow_graph *graph, uint64_t address) {
    return graph->count ? bsearch(&address, graph->nodes, graph->count, sizeof(cg_node),
                                  compare_with_address)
                        : NULL;
}

static void link_jump(const cg_flow_graph *graph, cg_node *node) {
    const cg_instruction *one = &node->instruction;
    bool is_to_next = one->flow == CG_FLOW_BRANCH && one->target == one->address + one->size;
    node->target = one->target && !is_to_next ? cg_node_at(graph, one->target) : NULL;
    if (!node->target)
        return;
    node->next_jump = node->target->jumps;
    node->target->jumps = node;
}

/* Links a node to the instruction that follows it. NOP padding is skipped. */
static void link_next(const cg_flow_graph *graph, cg_node *node) {
    cg_flow flow = node->instruction.flow;
    if (flow == CG_FLOW_JUMP || flow == CG_FLOW_END ||
        (flow == CG_FLOW_NOP && !cg_first_predecessor(node)))
        return;
    cg_node *next = node;
    do
        next = cg_node_at(graph, next->instruction.address + next->instruction.size);
    while (next && next->instruction.flow == CG_FLOW_NOP && !next->jumps);
    node->next = next;
    if (next)
        next->previous = node;
}

cg_flow_graph cg_build_flow_graph(cg_arena *arena, const cg_elf *elf, const cg_function *function) {
    size_t count = decode(elf, function, NULL, SIZE_MAX);
    cg_node *nodes = count ? cg_arena_alloc(arena, count * sizeof *nodes) : NULL;
    if (!nodes)
        return (cg_flow_graph){0};
    cg_flow_graph graph = {nodes, decode(elf, function, nodes, count)};
    qsort(nodes, graph.count, sizeof *nodes, by_address);
    for (size_t i = 0; i < graph.count; i++)
        link_jump(&graph, &nodes[i]);
    for (size_t i = 0; i < graph.count; i++)
        link_next(&graph, &nodes[i]);
    return graph;
}
