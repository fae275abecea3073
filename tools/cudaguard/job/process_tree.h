/* A process and its descendants, as /proc shows them. A zeroed family is empty. */
#pragma once

#include "core/base/common.h"

typedef struct {
    int pid, parent;
    uint64_t start; /* tells it from a later process with the same pid */
} cg_relative;

typedef struct {
    cg_relative *members; /* malloc'd; parents come before their children */
    size_t count;
} cg_family;

/* Returns false if there is no such process, or it has ended. */
bool cg_add_relative(cg_family *family, int pid);

void cg_add_descendants(cg_family *family);

/* Returns how many members still live. A `signal` of 0 only counts. */
size_t cg_signal_family(const cg_family *family, int signal);
