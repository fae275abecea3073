/* Sets the variables that guard a job, in this process's environment. */
#pragma once

#include "core/base/settings.h"

#define CG_LIBRARY "libcudaguard.so"

/* Sets LD_PRELOAD and ASAN_OPTIONS, and LD_LIBRARY_PATH too if the library's path has a space. What
 * they held is kept. Prints the reason and returns false if it cannot. */
bool cg_preload_library(void);
