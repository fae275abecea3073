/* What each exception in a GPU core dump means. */
#pragma once

#include "core/base/common.h"

typedef struct {
    uint32_t number;
    int error_code; /* the CUDA error that is nearest in meaning */
    const char *name;
} cg_exception;

/* An unknown number gives a failed launch, and no name. */
cg_exception cg_exception_of(uint32_t number);
