/* Monotonic time, in nanoseconds. */
#pragma once

#include <stdint.h>

#define CG_MICROSECOND UINT64_C(1000)
#define CG_MILLISECOND UINT64_C(1000000)
#define CG_SECOND UINT64_C(1000000000)

uint64_t cg_now(void);

/* It may return early. Unlike nanosleep, it is not a cancellation point. */
void cg_sleep(uint64_t duration);
