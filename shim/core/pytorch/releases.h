/* Tables of published versions. They only choose what to advise: a verdict always comes from the
 * installed binary. */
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

/* The oldest CUDA toolkit that compiles for this GPU, and the newest. NULL if there is no limit. */
const char *cg_oldest_toolkit_for(int gpu);
const char *cg_newest_toolkit_for(int gpu);
