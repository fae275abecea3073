/* The limits on this process that stop GPU jobs: shared memory, locked memory and device access. */
#pragma once

#include "core/report/finding.h"

#define CG_NO_LIMIT UINT64_MAX

/* The bytes that /dev/shm has in all and free. Both are CG_NO_LIMIT if it has no size, and 0 if it
 * does not exist. */
typedef struct {
    uint64_t total, free;
} cg_shared_memory;

cg_shared_memory cg_probe_shared_memory(void);

/* In bytes, or CG_NO_LIMIT. */
uint64_t cg_locked_memory_limit(void);

bool cg_has_infiniband(void);

bool cg_runs_in_container(void);

/* If CUDA found no GPU because this container has lost it, changes the finding to say so. */
void cg_explain_lost_container(cg_finding *finding);
