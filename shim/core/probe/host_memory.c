#include "core/probe/host_memory.h"

#include <stdio.h>
#include <stdlib.h>

/* The driver maps managed and pinned memory from these. */
static const char *const driver_files[] = {" /dev/nvidia", " /dev/zero", " /dev/dxg", NULL};

bool cg_is_ordinary_memory(uint64_t address) {
    FILE *maps = fopen("/proc/self/maps", "re");
    if (!maps)
        return false;
    bool is_ordinary = false;
    char *line = NULL;
    for (size_t size = 0; getline(&line, &size, maps) > 0;) {
        char *rest;
        uint64_t start = strtoull(line, &rest, 16);
        uint64_t end = strtoull(rest + 1, &rest, 16);
        if (address >= start && address < end)
            is_ordinary = cg_starts_with(rest, " r") && !cg_any(cg_contains, rest, driver_files);
    }
    free(line);
    fclose(maps);
    return is_ordinary;
}
