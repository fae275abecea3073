#include "core/base/terminal.h"

#include <stdlib.h>
#include <sys/stat.h>

const char *const cg_terminal_variables[CG_RELAYED_TERMINALS] = {"CUDAGUARD_STDOUT_TERMINAL",
                                                                 "CUDAGUARD_STDERR_TERMINAL"};

static struct {
    uint64_t id;
    char path[64];
} terminals[CG_RELAYED_TERMINALS];

uint64_t cg_terminal_id(int descriptor) {
    struct stat status;
    if (fstat(descriptor, &status) != 0 || !S_ISCHR(status.st_mode))
        return 0;
    /* A pty's ctime is its creation time, which reads and writes do not change. */
    uint64_t device = cg_mix(cg_mix(CG_HASH_SEED, status.st_dev), status.st_rdev);
    return cg_mix(cg_mix(device, (uint64_t)status.st_ctim.tv_sec),
                  (uint64_t)status.st_ctim.tv_nsec);
}

void cg_read_terminal_variables(void) {
    for (size_t i = 0; i < CG_RELAYED_TERMINALS; i++) {
        const char *value = getenv(cg_terminal_variables[i]);
        const char *colon = value ? strchr(value, ':') : NULL;
        if (!colon || strlen(colon) > sizeof terminals[i].path)
            continue;
        memcpy(terminals[i].path, colon + 1, strlen(colon));
        terminals[i].id = strtoull(value, NULL, 16);
    }
}

const char *cg_terminal_behind(int descriptor) {
    for (size_t i = 0; i < CG_RELAYED_TERMINALS; i++)
        if (terminals[i].id && terminals[i].id == cg_terminal_id(descriptor))
            return terminals[i].path;
    return NULL;
}
