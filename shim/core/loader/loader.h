/* Calls the dynamic loader's real functions. */
#pragma once

#include "core/loader/modules.h"

/* Turns off instrumentation in code that a sanitizer reaches through dlsym, before the sanitizer
 * itself is ready. */
#define CG_BEFORE_SANITIZERS __attribute__((no_sanitize_address, no_sanitize_thread))

typedef void *(*cg_dlsym_function)(void *handle, const char *name);

/* Returns the dlsym that the program would have reached without the shim. The first call resets
 * dlerror(), so make it only while the program itself is calling a dl function. */
cg_dlsym_function cg_real_dlsym(void);

/* For a shim that was not preloaded: another library's dlsym may come before it. */
void cg_use_first_dlsym(void);

/* These two run on a worker thread, so that they do not change the calling thread's dlerror(). They
 * time out if the loader stays locked, as it does while a library's constructor runs. */
bool cg_load_library(const char *soname, cg_module *module);
void *cg_global_symbol(const char *name, const char *version);
