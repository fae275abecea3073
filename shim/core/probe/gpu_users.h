/* The processes that hold memory on a GPU, from NVML where it is installed. */
#pragma once

#include "core/base/arena.h"

#define CG_MAX_GPU_USERS 64

typedef struct {
    bool known;
    size_t count;
    struct cg_gpu_user {
        int pid;
        const char *name;      /* may be NULL */
        size_t bytes;          /* 0 if NVML gives no size, as on WSL2 */
    } users[CG_MAX_GPU_USERS]; /* largest first; it includes this process */
} cg_gpu_users;

void cg_probe_gpu_users(const char *bus, cg_arena *arena, cg_gpu_users *found);
