/* Sets the variables that guard a job, in this process's environment. */
#pragma once

#include "core/base/settings.h"

#define CG_LIBRARY "libcudaguard.so"

/* Sets LD_PRELOAD and ASAN_OPTIONS, and LD_LIBRARY_PATH too if the library's path has a space. What
 * they held is kept. Complains and returns false if it cannot. */
bool cg_preload_library(void);

/* Sets the variable from its flag. Complains and returns false if the value is not accepted. */
bool cg_set_setting(const cg_setting *setting, const char *value);

/* Takes the current argument if it is a setting's flag, and sets its variable. Otherwise, or if the
 * value is not accepted, complains in the name of `command` and returns false. */
bool cg_take_setting(char ***arguments, const char *command);

void cg_print_setting_flags(void);
