/* The numbers of PyTorch's autograd nodes, from functions that libtorch_cpu exports. */
#pragma once

#include "core/stack/backtrace.h"

/* Gives how many nodes the calling thread has made. */
typedef uint64_t cg_node_counter(void);

/* NULL if PyTorch is not loaded, or cannot also say which node is running. */
cg_node_counter *cg_find_node_counter(void);

/* The node whose backward the calling thread is running. Returns false if there is none, or if its
 * layout is not a known one. It never frees that node, so it is only for a fault. */
bool cg_running_node(uint64_t *number);

/* Whether the launch with the `forward` backtrace was made inside an op that makes the node which
 * the finding's stacks run. For a custom function, it also drops the frames inside that. */
bool cg_match_forward(cg_backtrace *forward, const cg_finding *backward);
