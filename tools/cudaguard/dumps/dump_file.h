/* Reads the tables of a GPU core dump, whose layout is that of NVIDIA's cudacoredump.h. Every
 * offset is checked, so a corrupt dump is safe. */
#pragma once

#include "core/probe/elf_file.h"
#include "core/probe/gpu.h"

#define CG_DUMP_SUFFIX ".nvcudmp"
#define CG_DUMP_MAGIC_SIZE offsetof(Elf64_Ehdr, e_version)
#define CG_MAX_DEVICE_CALLS 32

#define CG_EXCEPTION_ASSERT 12
/* The exception that stands for a trap, to which NVIDIA gives no number. */
#define CG_EXCEPTION_TRAP UINT32_C(0xfffffffe)

typedef struct {
    cg_elf elf;
    uint32_t exception; /* a CUDBGException_t, or 0 if the dump holds no fault */
    cg_gpu gpu;

    uint64_t address; /* of the instruction, or 0 */
    bool is_precise;  /* otherwise the address is where the thread was stopped, some time later */

    /* The rest is not known if the warp had exited when the GPU noticed the fault. */
    bool has_thread;
    dim3 block, thread;
    size_t warps;                          /* how many had an exception */
    uint64_t returns[CG_MAX_DEVICE_CALLS]; /* innermost first */
    size_t return_count;
    uint64_t kernel_address; /* 0 if the thread's grid is not listed */
    dim3 grid_size, block_size;
} cg_dump;

/* Needs only the first CG_DUMP_MAGIC_SIZE bytes. */
bool cg_is_dump(cg_bytes start);

/* Finds the fault. The dump borrows the bytes. Returns NULL, or else why it cannot be read. */
const char *cg_read_dump(cg_bytes bytes, cg_dump *dump);

/* The same for a file. The caller unmaps `bytes` afterwards, in either case. */
const char *cg_open_dump(const char *path, cg_bytes *bytes, cg_dump *dump);

/* Opens the first relocated cubin at or after the section `*index`, and moves the index past it. */
bool cg_next_cubin(const cg_dump *dump, size_t *index, cg_elf *cubin);
