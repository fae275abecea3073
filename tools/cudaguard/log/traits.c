#include "log/traits.h"

_Static_assert(CG_TRAIT_COUNT <= 8 * sizeof(cg_traits), "each trait needs a bit");

static const struct {
    cg_trait_kind kind;
    const char *name;
} table[] = {
#define TRAIT(name, kind, text) {CG_##kind, text},
#include "log/traits.def"
#undef TRAIT
};

cg_traits cg_traits_of_kind(cg_trait_kind kind) {
    cg_traits traits = 0;
    for (size_t i = 0; i < CG_COUNT(table); i++)
        traits |= (cg_traits)(table[i].kind == kind) << i;
    return traits;
}

cg_traits cg_first_trait(cg_traits traits, cg_trait_kind kind) {
    traits &= cg_traits_of_kind(kind);
    return traits & -traits;
}

const char *cg_trait_name(cg_traits traits, cg_trait_kind kind) {
    cg_traits first = cg_first_trait(traits, kind);
    return first ? table[__builtin_ctzll(first)].name : NULL;
}
