/* Which code runs on which GPU. A GPU is given as its capability: 86 for 8.6. A driver is given as
 * the CUDA version that it supports, such as 12040, or 0 to assume that it is new enough. */
#pragma once

#include "core/probe/fatbin.h"
#include "core/report/finding.h"

typedef enum {
    CG_DOES_NOT_RUN,
    CG_NEEDS_LINKING,
    CG_NEEDS_NEWER_DRIVER,
    CG_MAY_RUN,
    CG_RUNS
} cg_support;

cg_support cg_support_of(const cg_arch_set *archs, int gpu, int driver);

/* The CUDA version that brought this version of PTX. */
int cg_cuda_for_ptx(int ptx_version);

typedef struct {
    size_t running;     /* of the binary's modules */
    bool uncertain;     /* some of those may not run after all */
    bool needs_linking; /* because they have only LTO-IR for this GPU */
    bool fails;
    const cg_arch_set *missing; /* the list that most of the other modules have, or NULL */
} cg_coverage;

/* Libraries hold modules for single architectures, and choose among them at run time. So a binary
 * fails only if nothing in it runs, or most of what was built for three architectures or more. */
cg_coverage cg_coverage_of(const cg_code *code, int gpu, int driver);

/* "sm_90a", "compute_90" or "lto_90". */
cg_short_text cg_arch_name(cg_arch arch);

/* Puts the names of one kind of code into `names`. Returns how many. */
size_t cg_arch_names(cg_arena *arena, const cg_arch_set *archs, cg_code_kind kind,
                     const char *names[CG_MAX_ARCHS]);

/* All the names, with spaces between. Never NULL. */
const char *cg_arch_list(cg_arena *arena, const cg_arch_set *archs);

/* Reads "sm_86", "8.6" or "86". Returns 0 if it is none of those. */
int cg_parse_capability(const char *text);

/* The same, or a card's name, such as "RTX 3080". */
int cg_parse_gpu(const char *text);

/* The oldest CUDA toolkit that compiles for this GPU, and the newest. NULL if there is no limit. */
const char *cg_oldest_toolkit_for(int gpu);
const char *cg_newest_toolkit_for(int gpu);
