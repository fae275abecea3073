/* The figures that advice may name in braces. */
#pragma once

#include "log/candidates.h"
#include "log/context.h"

/* What a finding's advice is made from. */
typedef struct {
    const cg_group *group;
    const cg_log_context *context;
    cg_finding *finding;
} cg_advice_input;

/* A rule's capture, a text in the evidence, or one of these. NULL if the log does not show it.
 *   sm              the GPU's compute capability without its point, as 86
 *   oldest_toolkit  the first CUDA that knows the captured architecture, or else the GPU
 *   newest_toolkit  the last that does
 *   share           the part of the GPU's memory that is free, a little rounded down, as 0.55
 *   wheel           the package on PyPI that has the missing library */
const char *cg_figure(const cg_advice_input *input, const char *name);
