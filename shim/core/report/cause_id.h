/* The causes of causes.def, as an enum: "memory.exhausted" is CG_CAUSE_MEMORY_EXHAUSTED. The values
 * change when a cause is added, so files hold a cause's name instead. */
#pragma once

#include "core/base/common.h"

typedef enum {
    CG_NO_CAUSE, /* not set, or one that only a later release knows */
#define CAUSE(name, ...) CG_CAUSE_##name,
#include "core/report/causes.def"
#undef CAUSE
    CG_CAUSE_LIMIT /* one more than the last */
} cg_cause_id;

typedef enum {
    CG_NO_FAMILY,
    CG_FAMILY_API,
    CG_FAMILY_ASSERT,
    CG_FAMILY_BUILD,
    CG_FAMILY_CAPTURE,
    CG_FAMILY_DEVICE,
    CG_FAMILY_DISTRIBUTED,
    CG_FAMILY_DRIVER,
    CG_FAMILY_FAULT,
    CG_FAMILY_FEATURE,
    CG_FAMILY_FRAMEWORK,
    CG_FAMILY_IMAGE,
    CG_FAMILY_INIT,
    CG_FAMILY_JOB,
    CG_FAMILY_LAUNCH,
    CG_FAMILY_LIBRARY,
    CG_FAMILY_LOG,
    CG_FAMILY_MEMORY,
    CG_FAMILY_TENSOR,
} cg_cause_family;

/* The stable id that users see, such as "memory.exhausted". NULL for CG_NO_CAUSE. */
const char *cg_cause_name(cg_cause_id cause);

/* Returns CG_NO_CAUSE if this release has no cause of that name. */
cg_cause_id cg_cause_named(const char *name);

cg_cause_family cg_family_of(cg_cause_id cause);
