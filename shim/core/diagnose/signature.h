/* Compares the function that an assertion names with a kernel. nvcc and the demangler spell one
 * signature differently: "void f(const T *) [with T = int]" and "void f<int>(int const*)". */
#pragma once

typedef enum {
    CG_OTHER_FUNCTION,
    CG_SAME_NAME, /* but it may be an overload, or in another scope */
    CG_SAME_FUNCTION,
} cg_signature_match;

/* Either may be a bare name: the first from __func__, and the kernel if it is extern "C". */
cg_signature_match cg_match_signature(const char *asserting, const char *kernel);
