/* Illegal and misaligned addresses: which of the kernel's pointers is to blame, if any. */
#pragma once

#include "core/diagnose/facts.h"

static inline bool cg_is_memory_fault(int code) {
    return code == CUDA_ERROR_ILLEGAL_ADDRESS || code == CUDA_ERROR_MISALIGNED_ADDRESS ||
           code == CUDA_ERROR_INVALID_ADDRESS_SPACE;
}

/* A part of cg_diagnose_fault. */
void cg_diagnose_memory_fault(const cg_facts *facts, cg_finding *finding);
