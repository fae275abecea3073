#include "core/pytorch/releases.h"

#include <stdlib.h>

#include "core/diagnose/architectures.h"

#define TO_VOLTA "37 50 60 70"
#define TO_AMPERE "37 50 60 70 75 80 86"
#define KEPLER_TO_HOPPER "37 50 60 70 75 80 86 90"
#define TO_HOPPER "50 60 70 75 80 86 90"
#define FROM_VOLTA "70 75 80 86 90 100 120"
#define FROM_TURING "75 80 86 90 100 120"

/* The last patch of each release. Within one, older CUDA comes first. */
/* clang-format off */
static const cg_torch_build torch_builds[] = {
    {"1.7.1", 101, 6, 9, TO_VOLTA " 75"},      {"1.7.1", 110, 6, 9, TO_VOLTA " 75 80"},
    {"1.8.1", 102, 6, 9, TO_VOLTA},            {"1.8.1", 111, 6, 9, TO_AMPERE},
    {"1.9.1", 102, 6, 9, TO_VOLTA},            {"1.9.1", 111, 6, 9, TO_AMPERE},
    {"1.10.2", 102, 6, 9, TO_VOLTA},           {"1.10.2", 113, 6, 9, TO_AMPERE},
    {"1.11.0", 102, 7, 10, TO_VOLTA},          {"1.11.0", 113, 7, 10, TO_AMPERE},
    {"1.12.1", 102, 7, 10, TO_VOLTA},          {"1.12.1", 116, 7, 10, TO_AMPERE},
    {"1.13.1", 117, 7, 11, TO_AMPERE},
    {"2.0.1", 118, 8, 11, KEPLER_TO_HOPPER},
    {"2.1.2", 118, 8, 11, KEPLER_TO_HOPPER},   {"2.1.2", 121, 8, 11, TO_HOPPER},
    {"2.2.2", 118, 8, 12, KEPLER_TO_HOPPER},   {"2.2.2", 121, 8, 12, TO_HOPPER},
    {"2.3.1", 118, 8, 12, KEPLER_TO_HOPPER},   {"2.3.1", 121, 8, 12, TO_HOPPER},
    {"2.4.1", 118, 8, 12, KEPLER_TO_HOPPER},   {"2.4.1", 124, 8, 12, TO_HOPPER},
    {"2.5.1", 118, 9, 12, KEPLER_TO_HOPPER},   {"2.5.1", 124, 9, 12, TO_HOPPER},
    {"2.6.0", 118, 9, 13, KEPLER_TO_HOPPER},   {"2.6.0", 126, 9, 13, TO_HOPPER},
    {"2.7.1", 118, 9, 13, KEPLER_TO_HOPPER},   {"2.7.1", 126, 9, 13, TO_HOPPER},   {"2.7.1", 128, 9, 13, FROM_TURING},
    {"2.8.0", 126, 9, 13, TO_HOPPER},          {"2.8.0", 128, 9, 13, FROM_VOLTA},
    {"2.9.1", 126, 10, 14, TO_HOPPER},         {"2.9.1", 128, 10, 14, FROM_VOLTA}, {"2.9.1", 130, 10, 14, FROM_TURING},
    {"2.10.0", 126, 10, 14, TO_HOPPER},        {"2.10.0", 128, 10, 14, FROM_VOLTA}, {"2.10.0", 130, 10, 14, FROM_TURING},
    {"2.11.0", 126, 10, 14, TO_HOPPER},        {"2.11.0", 128, 10, 14, FROM_TURING}, {"2.11.0", 130, 10, 14, FROM_TURING},
    {"2.12.1", 126, 10, 14, TO_HOPPER},        {"2.12.1", 130, 10, 14, FROM_TURING},
    {"2.13.0", 126, 10, 14, TO_HOPPER},        {"2.13.0", 130, 10, 14, FROM_TURING},
    {"2.14.1", 126, 10, 14, TO_HOPPER},        {"2.14.1", 130, 10, 14, FROM_TURING},
    {"2.16.0", 132, 11, 15, FROM_TURING},

    {"1.10.0", 112, 7, 9, "35 50 60 61 70 75 80 86", true},
    {"2.10.0", 129, 10, 14, "50 60 70 75 80 86 90 100 120", true},
};
/* clang-format on */

/* 1.10.2 gives 110: patch releases count as the same. */
static long release_of(const char *version) {
    char *rest;
    long major = strtol(version, &rest, 10);
    return major * 100 + (*rest == '.' ? strtol(rest + 1, NULL, 10) : 0);
}

static bool covers(const cg_torch_build *build, int gpu) {
    cg_arch_set archs = {0};
    for (char *next = (char *)build->archs; *next;)
        archs.items[archs.count++].number = (uint16_t)strtol(next, &next, 10);
    return cg_support_of(&archs, gpu, 0) == CG_RUNS;
}

/* From CUDA 11 on, a driver runs every toolkit of its own major version. */
static bool fits_driver(const cg_torch_build *build, int driver) {
    int needed = build->cuda / 10 * 1000 + (build->cuda < 110 ? build->cuda % 10 * 10 : 0);
    return !driver || driver >= needed;
}

const cg_torch_build *cg_find_torch_build(const char *installed, int gpu, int driver,
                                          int python_minor, bool from_conda) {
    const cg_torch_build *best = NULL;
    long best_distance = 0;
    for (const cg_torch_build *build = torch_builds; build < torch_builds + CG_COUNT(torch_builds);
         build++) {
        bool fits_python = !python_minor || (python_minor >= build->oldest_python &&
                                             python_minor <= build->newest_python);
        if (build->from_conda != from_conda || !fits_python || !fits_driver(build, driver) ||
            !covers(build, gpu))
            continue;
        /* Any upgrade beats a downgrade. With no version to stay near, the newest wins. */
        long step = release_of(build->version) - (installed ? release_of(installed) : 9999);
        long distance = step >= 0 ? step : 10000 - step;
        /* An unknown driver is safest with the oldest CUDA. */
        if (!best || distance < best_distance || (distance == best_distance && driver)) {
            best = build;
            best_distance = distance;
        }
    }
    return best;
}
