/* What the whole log shows about the job: its programs, platform, GPU and versions. */
#pragma once

#include "core/report/finding.h"
#include "log/hits.h"

typedef struct {
    cg_traits traits; /* with one application at most */
    const char *gpu_name;
    int capability; /* 86 for 8.6, or 0 */
    const char *driver, *driver_cuda, *toolkit, *pytorch;
    const char *build_cuda; /* the CUDA version that the framework was built with */
} cg_log_context;

/* The context of this hit. Its texts are in the finding's arena, and are NULL where not known. */
cg_log_context cg_context_of(const cg_hits *hits, const cg_hit *hit, cg_finding *finding);

/* Adds it to the evidence, and to the report as one row. */
void cg_describe_context(const cg_log_context *context, cg_finding *finding);

/* Which way a GPU is out, for a build that has no code for it and does not list its architectures.
 * Gives CG_CAUSE_IMAGE_MISSING if the context does not show that. */
cg_cause_id cg_image_cause_from(const cg_log_context *context);
