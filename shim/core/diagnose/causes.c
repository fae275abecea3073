#include "core/diagnose/causes.h"

const cg_cause cg_causes[] = {
#define CAUSE(name, family, ...) [CG_CAUSE_##name - 1] = {__VA_ARGS__},
#include "core/report/causes.def"
#undef CAUSE
    {0},
};

const cg_cause *cg_find_cause(const char *id) {
    cg_cause_id cause = cg_cause_named(id);
    return cause ? &cg_causes[cause - 1] : NULL;
}

void cg_add_usual_fix(cg_finding *finding) {
    if (finding->cause)
        cg_add_fix(finding, "%s", cg_causes[finding->cause - 1].fix);
}
