/* The dynamic loader's own functions. */
#pragma once

#include "core/loader/modules.h"

/* For code that a sanitizer's start-up reaches through dlsym, before it can check anything. */
#define CG_BEFORE_SANITIZERS __attribute__((no_sanitize_address, no_sanitize_thread))

typedef void *(*cg_dlsym_function)(void *handle, const char *name);

/* The dlsym that the program would have reached without the shim. The first call resets
 * dlerror(), so it belongs inside a dl call of the program's. */
cg_dlsym_function cg_real_dlsym(void);

/* These two run on a short-lived thread, because dlerror() is per thread and is the program's.
 * They give up if the loader stays busy, as it does during a constructor. */
bool cg_load_library(const char *soname, cg_module *module);
void *cg_global_symbol(const char *name, const char *version);
