/* The programs and platforms that a log can show, as a set of bits: CG_SHOWS(VLLM) is one. */
#pragma once

#include "core/base/common.h"

typedef uint64_t cg_traits;

typedef enum { CG_APPLICATION, CG_FRAMEWORK, CG_PLATFORM, CG_TOOL } cg_trait_kind;

enum {
#define TRAIT(name, ...) CG_TRAIT_##name,
#include "log/traits.def"
#undef TRAIT
    CG_TRAIT_COUNT
};

#define CG_SHOWS(name) ((cg_traits)1 << CG_TRAIT_##name)

cg_traits cg_traits_of_kind(cg_trait_kind kind);

/* The set's first trait of this kind, or 0. */
cg_traits cg_first_trait(cg_traits traits, cg_trait_kind kind);

/* The name of the set's first trait of this kind, or NULL. */
const char *cg_trait_name(cg_traits traits, cg_trait_kind kind);
