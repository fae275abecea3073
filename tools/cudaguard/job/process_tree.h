/* A process and its descendants, as /proc shows them. A zeroed tree is empty. */
#pragma once

#include "core/base/common.h"

typedef struct {
    int pid, parent;
    uint64_t start; /* tells it from a later process with the same pid */
} cg_tree_process;

typedef struct {
    cg_tree_process *members; /* malloc'd; parents come before their children */
    size_t count;
} cg_process_tree;

/* Returns false if there is no such process, or it has ended. */
bool cg_add_to_process_tree(cg_process_tree *tree, int pid);

void cg_add_descendants(cg_process_tree *tree);

/* Returns how many members are still running. A `signal` of 0 only counts. */
size_t cg_signal_process_tree(const cg_process_tree *tree, int signal);
