#include "probe/process.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* The innermost launcher first: torchrun may itself run under mpirun or srun. */
static const char *const rank_variables[] = {"RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK",
                                             "PMI_RANK", "SLURM_PROCID"};

static int find_rank(void) {
    for (size_t i = 0; i < CG_COUNT(rank_variables); i++) {
        const char *value = getenv(rank_variables[i]);
        size_t digits = value ? strspn(value, "0123456789") : 0;
        if (digits > 0 && digits < 10 && !value[digits])
            return (int)strtol(value, NULL, 10);
    }
    return -1;
}

cg_process cg_probe_process(void) {
    cg_process process = {.pid = getpid(), .rank = find_rank()};
    gethostname(process.host, sizeof process.host - 1);
    struct timespec now;
    struct tm parts;
    clock_gettime(CLOCK_REALTIME, &now);
    size_t length = strftime(process.time, sizeof process.time, "%Y-%m-%dT%H:%M:%S",
                             gmtime_r(&now.tv_sec, &parts));
    snprintf(process.time + length, sizeof process.time - length, ".%03dZ",
             (int)(now.tv_nsec / 1000000));
    return process;
}
