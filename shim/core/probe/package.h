/* Finds the installed package that a file belongs to, from pip's and conda's records. */
#pragma once

#include "core/base/arena.h"

/* A field that is not known is zero. */
typedef struct {
    const char *name, *version;
    bool from_conda;
    int python_minor; /* of the environment that it is in */
} cg_package;

cg_package cg_probe_package(cg_arena *arena, const char *path);
