/* PyTorch's published builds. The table only chooses advice: whether code runs on a GPU is always
 * read from the installed binary. */
#pragma once

#include "core/base/common.h"

#define CG_RELEASES_DATE "December 2026"

typedef struct {
    const char *version;
    int cuda;                         /* 118 for CUDA 11.8 */
    int oldest_python, newest_python; /* minor versions */
    const char *archs;                /* its machine code, as numbers */
    bool from_conda;
} cg_torch_build;

/* The Linux x86-64 build of PyTorch that runs on this GPU and is nearest to the installed version,
 * or NULL. `installed` may be NULL, and the driver and the Python 0, if they are not known. */
const cg_torch_build *cg_find_torch_build(const char *installed, int gpu, int driver,
                                          int python_minor, bool from_conda);
