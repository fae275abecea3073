/* GPU core dumps, in the layout of NVIDIA's cudacoredump.h. The caller holds the lock. */
#pragma once

#include "driver/sim.h"

typedef struct {
    char *bytes;
    size_t size;
} cubin;

/* Where a thread is. Zero means that the simulator has no code for it. */
typedef struct {
    uint64_t kernel;   /* the entry */
    uint64_t store;    /* its first store to global memory */
    uint64_t call;     /* the call of the function that holds this store, if there is one */
    uint64_t own_call; /* its first call of an absolute address, which is how it asserts */
} code_places;

typedef struct {
    const work *launch;
    CUresult fault;
    code_places places;
} dump_contents;

/* dump_code.c */
/* Keeps a module's machine code, relocated as if it were in the GPU's memory. */
void sim_keep_cubin(CUmodule module, const char *image);
/* The modules in the order of their loading, then NULL. */
const cubin *sim_cubin_at(size_t index);
size_t sim_index_of_module(CUmodule module);
code_places sim_find_places(CUfunction function);

/* dump_file.c */
/* Returns the file's bytes, which the caller frees. */
char *sim_build_dump(const dump_contents *contents, size_t *size);

/* dump.c */
bool sim_dumps_core(void);
/* Takes the state of work that has run. After a kernel's fault, dumps core and aborts, if the
 * variables ask for that. Otherwise returns the work's state. */
int sim_dump_on_fault(work *item, int state);
