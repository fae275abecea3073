#include "core/stack/backtrace.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "core/stack/python.h"

typedef struct {
    cg_trace *trace;
    const cg_return *returns;
    size_t count, unplaced;
} placing;

static bool place_in_module(const cg_module *module, void *context) {
    placing *state = context;
    cg_code_place place = {0};
    for (size_t i = 0; i < state->count; i++) {
        /* A return address may belong to the next line, or the next function. */
        uintptr_t call = state->returns[i].address - 1;
        if (!cg_module_holds(module, (const void *)call))
            continue;
        if (!place.module && !cg_is_shim_code(call))
            place = cg_start_of_module(&state->trace->arena, module);
        place.offset = call - module->base;
        state->trace->calls[i] = place;
        state->unplaced--;
    }
    return state->unplaced == 0;
}

void cg_place_calls(cg_trace *trace, const cg_return *returns, size_t count) {
    trace->calls = count ? cg_arena_alloc(&trace->arena, count * sizeof *trace->calls) : NULL;
    if (!trace->calls)
        return;
    cg_find_module(place_in_module, &(placing){trace, returns, count, count}, NULL);
    for (size_t i = 0; i < count; i++)
        if (trace->calls[i].module)
            trace->calls[trace->call_count++] = trace->calls[i];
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

static bool is_interpreter(const cg_trace *trace, size_t index) {
    const char *name = cg_base_name(trace->calls[index].module);
    return trace->python.count &&
           (cg_starts_with(name, "python") || cg_starts_with(name, "libpython"));
}

void cg_hash_trace(cg_trace *trace) {
    /* The interpreter's own frames change as it specialises hot code, so they are left out. */
    uint64_t hash = CG_HASH_SEED;
    for (size_t i = 0; i < trace->call_count && !is_interpreter(trace, i); i++)
        hash = cg_mix(cg_mix(hash, trace->calls[i].identity), trace->calls[i].offset);
    trace->hash = hash_stack(hash_stack(hash, &trace->python), &trace->waiting);
}

cg_trace *cg_empty_trace(void) {
    cg_arena arena = {0};
    cg_trace *trace = cg_arena_alloc(&arena, sizeof *trace);
    if (trace) {
        trace->arena = arena;
        trace->references = 1;
    }
    return trace;
}

cg_trace *cg_take_trace(const cg_return *returns, size_t count) {
    cg_trace *trace = cg_empty_trace();
    if (!trace)
        return NULL;
    cg_place_calls(trace, returns, count);
    trace->python = cg_python_stack(&trace->arena);
    if (may_be_autograd_thread(&trace->python))
        trace->waiting = cg_python_stack_in_backward(&trace->arena);
    cg_hash_trace(trace);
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
