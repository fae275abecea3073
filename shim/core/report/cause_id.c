#include "core/report/cause_id.h"

static const struct {
    const char *name;
    cg_cause_family family;
} causes[CG_CAUSE_LIMIT] = {
#define CAUSE(name, family, id, ...) [CG_CAUSE_##name] = {id, CG_FAMILY_##family},
#include "core/report/causes.def"
#undef CAUSE
};

const char *cg_cause_name(cg_cause_id cause) {
    return causes[cause].name;
}

cg_cause_id cg_cause_named(const char *name) {
    for (cg_cause_id cause = CG_NO_CAUSE + 1; cause < CG_CAUSE_LIMIT; cause++)
        if (cg_equal(name, causes[cause].name))
            return cause;
    return CG_NO_CAUSE;
}

cg_cause_family cg_family_of(cg_cause_id cause) {
    return causes[cause].family;
}
