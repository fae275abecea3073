#include "core/base/clock.h"

#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

uint64_t cg_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * CG_SECOND + (uint64_t)now.tv_nsec;
}

void cg_sleep(uint64_t duration) {
    struct timespec span = {(time_t)(duration / CG_SECOND), (long)(duration % CG_SECOND)};
    syscall(SYS_nanosleep, &span, NULL);
}
