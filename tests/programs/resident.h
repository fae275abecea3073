#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline void print_resident_kibibytes(void) {
    char line[256] = "";
    FILE *status = fopen("/proc/self/status", "r");
    while (status && fgets(line, sizeof line, status) && strncmp(line, "VmRSS:", 6) != 0) {
    }
    printf("%ld\n", strtol(line + 6, NULL, 10));
    if (status)
        fclose(status);
}
