/* For LD_AUDIT. Hides the system's copies of the libraries that the release must not need, or
 * only the one that HIDE_ONLY names. */
#include <link.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

static bool is_systems(const char *path) {
    return strncmp(path, "/lib", 4) == 0 || strncmp(path, "/usr/", 5) == 0;
}

unsigned la_version(unsigned version) {
    return version;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): link.h declares it so */
char *la_objsearch(const char *name, uintptr_t *cookie, unsigned flag) {
    static const char *const hidden[] = {"/libdw.",   "/libelf.",    "/libjansson.",
                                         "/libpcre2", "/libunwind.", "/libarchive."};
    (void)cookie, (void)flag;
    /* The system's own programs, such as the linker, keep them. */
    if (!is_systems(name) || is_systems((const char *)getauxval(AT_EXECFN)))
        return (char *)name;
    const char *only = getenv("HIDE_ONLY");
    if (only)
        return strstr(name, only) ? NULL : (char *)name;
    for (size_t i = 0; i < sizeof hidden / sizeof *hidden; i++)
        if (strstr(name, hidden[i]))
            return NULL;
    return (char *)name;
}
