#include "stack/trace.h"

#include <execinfo.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "real/modules.h"
#include "stack/python.h"

#define MOST_ADDRESSES 128

extern const char __ehdr_start[] __attribute__((visibility("hidden")));
extern const char __etext[] __attribute__((visibility("hidden")));

static void take_addresses(cg_trace *trace) {
    void *addresses[MOST_ADDRESSES];
    cg_gate_enter(&cg_loader_gate);
    int count = backtrace(addresses, MOST_ADDRESSES);
    cg_gate_leave(&cg_loader_gate);
    trace->addresses = cg_arena_alloc(&trace->arena, (size_t)count * sizeof(void *));
    for (int i = 0; trace->addresses && i < count; i++)
        if ((uintptr_t)addresses[i] < (uintptr_t)__ehdr_start ||
            (uintptr_t)addresses[i] > (uintptr_t)__etext)
            trace->addresses[trace->address_count++] = addresses[i];
}

/* Spares the search of other threads where it cannot matter. The native stack decides later. */
static bool may_be_autograd_thread(const cg_stack *own) {
    if (own->count > 0 && cg_ends_with(own->frames[own->count - 1].file, "/threading.py"))
        return false;
    return syscall(SYS_gettid) != getpid();
}

static uint64_t hash_stack(uint64_t hash, const cg_stack *stack) {
    for (size_t i = 0; i < stack->count; i++) {
        const cg_frame *frame = &stack->frames[i];
        hash = cg_hash(hash, &frame->line, sizeof frame->line);
        hash = cg_hash(hash, frame->file, frame->file ? strlen(frame->file) : 0);
    }
    return hash;
}

cg_trace *cg_take_trace(const char *label) {
    cg_arena arena = {0};
    cg_trace *trace = cg_arena_alloc(&arena, sizeof *trace);
    if (!trace)
        return NULL;
    trace->arena = arena;
    trace->references = 1;
    trace->label = label && *label ? cg_arena_copy(&trace->arena, label) : NULL;
    take_addresses(trace);
    trace->python = cg_python_stack(&trace->arena);
    if (may_be_autograd_thread(&trace->python))
        trace->waiting = cg_python_stack_in_backward(&trace->arena);

    /* The interpreter's own frames change as it specialises hot code, so they are left out. */
    size_t stable = trace->python.count && trace->address_count > 8 ? 8 : trace->address_count;
    trace->hash = cg_hash(CG_HASH_SEED, (const void *)trace->addresses, stable * sizeof(void *));
    trace->hash = hash_stack(hash_stack(trace->hash, &trace->python), &trace->waiting);
    return trace;
}

cg_trace *cg_share_trace(cg_trace *trace) {
    if (trace)
        trace->references++;
    return trace;
}

void cg_release_trace(cg_trace *trace) {
    if (trace && --trace->references == 0) {
        cg_arena arena = trace->arena; /* the trace lives in it */
        cg_arena_free(&arena);
    }
}
