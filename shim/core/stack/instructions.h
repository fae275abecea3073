/* Decodes x86-64 and aarch64 machine code, as far as needed to follow its jumps. */
#pragma once

#include "core/base/files.h"

typedef enum {
    CG_FLOW_NEXT,
    CG_FLOW_NOP,
    CG_FLOW_CALL,
    CG_FLOW_BRANCH, /* to the target, or to the next instruction */
    CG_FLOW_JUMP,
    CG_FLOW_END, /* a return, a trap, or a jump whose target is computed */
} cg_flow;

typedef struct {
    uint64_t address;
    uint64_t target; /* of a branch or a jump */
    size_t size;     /* 0 if the bytes are not a valid instruction */
    cg_flow flow;
} cg_instruction;

/* Decodes the first instruction of `code`, whose address is `address`. `machine` is an ELF
 * e_machine. Invalid code is safe. */
cg_instruction cg_decode_instruction(unsigned machine, cg_bytes code, uint64_t address);
