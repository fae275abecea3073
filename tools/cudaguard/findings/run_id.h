/* Each `run` gives its job an id. Under another `run`, that is the outer id, a dot, and a part of
 * its own, so the outer one can tell that these processes are its job's too. */
#pragma once

#include "core/base/common.h"

/* Whether `id`, which may be NULL, is that of `run` or of one nested in it. */
static inline bool cg_is_within_run(const char *id, const char *run) {
    return cg_starts_with(id, run) && (id[strlen(run)] == '\0' || id[strlen(run)] == '.');
}

/* Whether both have the same outermost `run`. Either may be NULL. */
static inline bool cg_is_same_job(const char *a, const char *b) {
    return a && b && strcspn(a, ".") == strcspn(b, ".") && strncmp(a, b, strcspn(a, ".")) == 0;
}
