/* Tells the user's code from everyone else's. */
#pragma once

#include "core/report/finding.h"

typedef enum {
    CG_USER_CODE,
    CG_LIBRARY_CODE, /* a trainer or model library, which sits between the user and the framework */
    CG_FRAMEWORK_CODE,
    CG_RUNTIME_CODE, /* the interpreter, the system, CUDA itself, generated code and nvcc's stubs */
} cg_origin;

/* `extra` is CUDAGUARD_FRAMEWORKS, or NULL. These may look at the file system. */
cg_origin cg_python_origin(const char *file, const char *extra);
cg_origin cg_module_origin(const char *module, const char *extra);
cg_origin cg_native_origin(const cg_frame *frame, const char *extra);

/* Whether this is a function that nvcc generates for a launch. */
bool cg_is_launch_stub(const char *function);
