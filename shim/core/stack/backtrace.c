#include "core/stack/backtrace.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "core/stack/python.h"

typedef struct {
    cg_backtrace *backtrace;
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
            place = cg_start_of_module(&state->backtrace->arena, module);
        place.offset = call - module->base;
        state->backtrace->calls[i] = place;
        state->unplaced--;
    }
    return state->unplaced == 0;
}

void cg_place_calls(cg_backtrace *backtrace, const cg_return *returns, size_t count) {
    backtrace->calls =
        count ? cg_arena_alloc(&backtrace->arena, count * sizeof *backtrace->calls) : NULL;
    if (!backtrace->calls)
        return;
    cg_find_module(place_in_module, &(placing){backtrace, returns, count, count}, NULL);
    for (size_t i = 0; i < count; i++)
        if (backtrace->calls[i].module)
            backtrace->calls[backtrace->call_count++] = backtrace->calls[i];
}

/* Avoids a search of other threads where it cannot matter. The native stack decides later. */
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

static bool is_interpreter(const cg_backtrace *backtrace, size_t index) {
    const char *name = cg_base_name(backtrace->calls[index].module);
    return backtrace->python.count &&
           (cg_starts_with(name, "python") || cg_starts_with(name, "libpython"));
}

void cg_compute_backtrace_hash(cg_backtrace *backtrace) {
    /* The interpreter's own frames change as it specialises hot code, so they are left out. */
    uint64_t hash = CG_HASH_SEED;
    for (size_t i = 0; i < backtrace->call_count && !is_interpreter(backtrace, i); i++)
        hash = cg_mix(cg_mix(hash, backtrace->calls[i].identity), backtrace->calls[i].offset);
    backtrace->hash = hash_stack(hash_stack(hash, &backtrace->python), &backtrace->waiting);
}

cg_backtrace *cg_empty_backtrace(void) {
    cg_arena arena = {0};
    cg_backtrace *backtrace = cg_arena_alloc(&arena, sizeof *backtrace);
    if (backtrace) {
        backtrace->arena = arena;
        backtrace->references = 1;
    }
    return backtrace;
}

cg_backtrace *cg_capture_backtrace(const cg_return *returns, size_t count) {
    cg_backtrace *backtrace = cg_empty_backtrace();
    if (!backtrace)
        return NULL;
    cg_place_calls(backtrace, returns, count);
    backtrace->python = cg_python_stack(&backtrace->arena);
    if (may_be_autograd_thread(&backtrace->python))
        backtrace->waiting = cg_python_stack_in_backward(&backtrace->arena);
    cg_compute_backtrace_hash(backtrace);
    return backtrace;
}

cg_backtrace *cg_retain_backtrace(cg_backtrace *backtrace) {
    if (backtrace)
        backtrace->references++;
    return backtrace;
}

void cg_release_backtrace(cg_backtrace *backtrace) {
    if (backtrace && --backtrace->references == 0) {
        cg_arena arena = backtrace->arena; /* the backtrace lives in it */
        cg_arena_free(&arena);
    }
}
