#include "job/preload.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/base/files.h"

/* The library is near the command, both in an installation and in the build folder. */
static bool find_library(char path[PATH_MAX]) {
    static const char *const places[] = {"../lib", "../lib64", "."};
    char self[PATH_MAX];
    if (!realpath("/proc/self/exe", self)) {
        cg_print_error("cannot find its own folder: /proc/self/exe: %m");
        return false;
    }
    *strrchr(self, '/') = '\0';
    for (size_t i = 0; i < CG_COUNT(places); i++) {
        char candidate[PATH_MAX];
        snprintf(candidate, sizeof candidate, "%s/%s/" CG_LIBRARY, self, places[i]);
        if (realpath(candidate, path))
            return true;
    }
    cg_print_error("cannot find " CG_LIBRARY " in %s/../lib", self);
    return false;
}

static bool add_to_list(const char *variable, const char *entry, bool in_front) {
    const char *list = getenv(variable);
    char *joined;
    if (!list || !*list)
        return setenv(variable, entry, 1) == 0;
    if (asprintf(&joined, "%s:%s", in_front ? entry : list, in_front ? list : entry) < 0)
        return false;
    bool added = setenv(variable, joined, 1) == 0;
    free(joined);
    return added;
}

/* gcc's ASan stops a program unless it is the first library loaded. The shim's own
 * __asan_default_options turns that check off, but a program may define the function too. */
static bool allow_asan_after_shim(void) {
    return cg_contains(getenv("ASAN_OPTIONS"), "verify_asan_link_order") ||
           add_to_list("ASAN_OPTIONS", "verify_asan_link_order=0", true);
}

bool cg_preload_library(void) {
    char path[PATH_MAX];
    if (!find_library(path) || !allow_asan_after_shim())
        return false;
    if (strpbrk(path, ":;")) {
        cg_print_error("%s cannot be preloaded, because its path has a colon or a semicolon", path);
        return false;
    }
    if (cg_contains(getenv("LD_PRELOAD"), CG_LIBRARY))
        return true; /* two shims would report each fault twice */
    if (!strchr(path, ' '))
        return add_to_list("LD_PRELOAD", path, true);
    /* LD_PRELOAD splits at spaces, and LD_LIBRARY_PATH does not. */
    *strrchr(path, '/') = '\0';
    return add_to_list("LD_LIBRARY_PATH", path, false) &&
           add_to_list("LD_PRELOAD", CG_LIBRARY, true);
}
