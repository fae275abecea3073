/* The control-flow graph of a function, with one node for each instruction. */
#pragma once

#include "core/stack/dwarf_function.h"
#include "core/stack/instructions.h"

typedef struct cg_node {
    cg_instruction instruction;
    struct cg_node *next, *target; /* its successors */
    struct cg_node *previous;      /* the node whose `next` is this one */
    struct cg_node *jumps;         /* the first node whose `target` is this one */
    struct cg_node *next_jump;     /* the next node with the same `target` */
} cg_node;

/* The nodes are sorted by address. The targets of a jump table have no predecessors. */
typedef struct {
    cg_node *nodes;
    size_t count;
} cg_flow_graph;

/* The graph is empty if the code cannot be decoded, or is over 1 MiB. */
cg_flow_graph cg_build_flow_graph(cg_arena *arena, const cg_elf *elf, const cg_function *function);

/* Returns the instruction that contains this address, or NULL. */
cg_node *cg_node_at(const cg_flow_graph *graph, uint64_t address);

static inline cg_node *cg_first_predecessor(const cg_node *node) {
    return node->previous ? node->previous : node->jumps;
}

static inline cg_node *cg_next_predecessor(const cg_node *node, const cg_node *predecessor) {
    return predecessor == node->previous ? node->jumps : predecessor->next_jump;
}

static inline bool cg_is_join(const cg_node *node) {
    return node->jumps && (node->previous || node->jumps->next_jump);
}
