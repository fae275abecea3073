#include "core/diagnose/causes.h"

const cg_cause cg_causes[] = {
#include "core/report/causes.def"
    {0},
};

const cg_cause *cg_find_cause(const char *id) {
    for (const cg_cause *cause = cg_causes; cause->id; cause++)
        if (cg_equal(id, cause->id))
            return cause;
    return NULL;
}
