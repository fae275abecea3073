#include "dumps/exceptions.h"

#include "core/loader/cuda_headers.h"
#include "dumps/dump_file.h"

/* The numbers are those of CUDBGException_t, in NVIDIA's cudadebugger.h. */
static const cg_exception exceptions[] = {
    {4, CUDA_ERROR_ILLEGAL_INSTRUCTION, "warp illegal instruction"},
    {5, CUDA_ERROR_ILLEGAL_ADDRESS, "warp out-of-range address"},
    {6, CUDA_ERROR_MISALIGNED_ADDRESS, "warp misaligned address"},
    {7, CUDA_ERROR_INVALID_ADDRESS_SPACE, "warp invalid address space"},
    {8, CUDA_ERROR_INVALID_PC, "warp invalid PC"},
    {9, CUDA_ERROR_HARDWARE_STACK_ERROR, "warp hardware stack overflow"},
    {10, CUDA_ERROR_ILLEGAL_ADDRESS, "device illegal address"},
    {CG_EXCEPTION_ASSERT, CUDA_ERROR_ASSERT, "warp assert"},
    {14, CUDA_ERROR_ILLEGAL_ADDRESS, "warp illegal address"},
    {17, CUDA_ERROR_ILLEGAL_ADDRESS, "cluster out-of-range address"},
    {18, CUDA_ERROR_LAUNCH_FAILED, "cluster block not present"},
    {19, CUDA_ERROR_HARDWARE_STACK_ERROR, "warp stack canary"},
    {20, CUDA_ERROR_LAUNCH_FAILED, "warp tensor memory access check"},
    {21, CUDA_ERROR_TENSOR_MEMORY_LEAK, "warp tensor memory leak"},
    {22, CUDA_ERROR_LAUNCH_FAILED, "warp call requires newer driver"},
    {23, CUDA_ERROR_INVALID_PC, "warp misaligned PC"},
    {24, CUDA_ERROR_INVALID_PC, "warp PC overflow"},
    {25, CUDA_ERROR_ILLEGAL_INSTRUCTION, "warp misaligned register"},
    {26, CUDA_ERROR_ILLEGAL_INSTRUCTION, "warp illegal instruction encoding"},
    {27, CUDA_ERROR_ILLEGAL_INSTRUCTION, "warp illegal instruction parameter"},
    {28, CUDA_ERROR_ILLEGAL_INSTRUCTION, "warp out-of-range register"},
    {29, CUDA_ERROR_ILLEGAL_ADDRESS, "warp invalid constant address"},
    {30, CUDA_ERROR_ILLEGAL_ADDRESS, "warp MMU fault"},
    {31, CUDA_ERROR_LAUNCH_FAILED, "warp barrier arrival error"},
    {32, CUDA_ERROR_ECC_UNCORRECTABLE, "cluster poison"},
    {33, CUDA_ERROR_HARDWARE_STACK_ERROR, "warp API stack error"},
    {34, CUDA_ERROR_LAUNCH_FAILED, "warp block not present"},
    {35, CUDA_ERROR_HARDWARE_STACK_ERROR, "warp user stack overflow"},
    {CG_EXCEPTION_TRAP, CUDA_ERROR_LAUNCH_FAILED, "trap or breakpoint"},
};

cg_exception cg_exception_of(uint32_t number) {
    for (size_t i = 0; i < CG_COUNT(exceptions); i++)
        if (exceptions[i].number == number)
            return exceptions[i];
    return (cg_exception){number, CUDA_ERROR_LAUNCH_FAILED};
}
