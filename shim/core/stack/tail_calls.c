#include "core/stack/tail_calls.h"

#include <sys/auxv.h>

#include "core/report/names.h"
#include "core/stack/dwarf_function.h"
#include "core/stack/symbols.h"

typedef struct {
    cg_arena *arena;
    const cg_frame *callee;
    const char *kernel;
    bool is_launch;
    const char *called; /* the function that the caller called, if that is known */
    struct {
        uint64_t address;
        const char *function;
    } jumps[CG_MAX_CANDIDATES];
    size_t count;
    bool has_more;
} search;

/* A function that is not exported may have only its plain name in the debug information. */
static bool is_named(const char *debug_name, const char *demangled) {
    cg_name plain = cg_plain_name(demangled);
    if (!plain.text[0] || !cg_contains(debug_name, plain.text))
        return false;
    cg_arena scratch = {0};
    const char *name = cg_demangle(&scratch, debug_name);
    bool matches = cg_starts_with(debug_name, "_Z") && cg_contains(name, "(")
                       ? cg_starts_with(demangled, name) /* a clone has a suffix */
                       : cg_equal(cg_plain_name(name).text, plain.text);
    cg_arena_free(&scratch);
    return matches;
}

static bool is_callee(const search *state, const char *name) {
    return is_named(name, state->callee->function) || is_named(name, state->kernel);
}

static void list_jumps(const cg_function *function, void *context) {
    search *state = context;
    bool launches = false;
    for (size_t i = 0; i < function->call_count; i++)
        launches |= state->is_launch && cg_configures_launch(&function->calls[i]);
    if (state->called ? !cg_equal(function->name, state->called) : is_callee(state, function->name))
        return;
    for (size_t i = 0; i < function->call_count; i++) {
        const cg_call_site *call = &function->calls[i];
        /* A kernel can be launched through a pointer. */
        if (!call->is_tail || !(call->callee ? is_callee(state, call->callee) : launches))
            continue;
        state->has_more |= state->count == CG_MAX_CANDIDATES;
        if (state->has_more)
            return;
        state->jumps[state->count].address = call->address;
        state->jumps[state->count++].function = function->name;
    }
}

/* Threads, futures and std::function call through a pointer, and launch nothing themselves. */
static bool is_standard_library(const cg_frame *frame) {
    return cg_starts_with(cg_base_name(frame->module), "libstdc++") ||
           cg_starts_with(cg_qualified_name(frame->function).text, "std::");
}

static bool may_have_jumped(search *state, cg_dwarf *dwarf, const cg_frame *caller) {
    if (cg_equal(caller->module, state->callee->module)) {
        cg_function function = cg_dwarf_function(dwarf, state->arena, caller->offset);
        const cg_call_site *call =
            cg_call_in(&function, (cg_range){caller->offset, caller->offset + 1});
        state->called = call ? call->callee : NULL;
    }
    if (state->called)
        return !is_callee(state, state->called);
    return is_standard_library(caller);
}

static cg_stack frames_of(cg_arena *arena, cg_dwarf *dwarf, const search *state, size_t index) {
    cg_frame jump = {.function = cg_demangle(arena, state->jumps[index].function),
                     .module = state->callee->module,
                     .offset = state->jumps[index].address};
    cg_frame *frames = cg_arena_alloc(arena, CG_MAX_INLINED * sizeof *frames);
    return (cg_stack){frames,
                      frames ? cg_dwarf_frames(dwarf, arena, &jump, frames, CG_MAX_INLINED) : 0};
}

static bool is_thread_body(const cg_stack *stack) {
    return cg_starts_with(stack->frames[stack->count - 1].function, "std::thread::");
}

static cg_tail_calls find_jumps(cg_arena *arena, search *state, const cg_debug_module *module,
                                const cg_frame *caller) {
    cg_tail_calls found = {0};
    found.is_complete =
        cg_dwarf_visit_functions(module->dwarf, list_jumps, state) && !state->has_more;
    bool starts_thread = cg_starts_with(cg_base_name(caller->module), "libstdc++");
    for (size_t i = 0; i < state->count; i++) {
        cg_stack frames = frames_of(arena, module->dwarf, state, i);
        found.is_complete &= frames.count > 0;
        if (frames.count == 0)
            continue;
        size_t place = is_thread_body(&frames) == starts_thread ? 0 : found.count;
        found.callers[found.count++] = found.callers[place];
        found.callers[place] = frames;
    }
    return found;
}

cg_tail_calls cg_find_jumps_to_stub(cg_arena *arena, const cg_frame *stub, const cg_frame *caller,
                                    const char *kernel) {
    cg_arena scratch = {0};
    search state = {&scratch, stub, kernel, .is_launch = true};
    cg_tail_calls found = {0};
    cg_debug_module module;
    if (cg_open_debug_module(stub->module, &module) &&
        may_have_jumped(&state, module.dwarf, caller)) {
        found = find_jumps(arena, &state, &module, caller);
        /* If the kernel is in a library, the jump may have come from another module. */
        found.is_complete &= state.called || cg_elf_named_content(&module.elf, ".interp").data;
    }
    cg_close_debug_module(&module);
    cg_arena_free(&scratch);
    return found;
}

cg_tail_calls cg_find_jumps_to_api(cg_arena *arena, const char *api, const cg_frame *caller) {
    cg_tail_calls found = {0};
    if (!api || !is_standard_library(caller))
        return found;
    const void *program = (const void *)getauxval(AT_ENTRY);
    cg_frame callee = {.function = api,
                       .module = caller->file ? caller->module : cg_module_path(arena, program)};
    cg_debug_module module = {0};
    if (callee.module && cg_open_debug_module(callee.module, &module))
        found = find_jumps(arena, &(search){.callee = &callee}, &module, caller);
    cg_close_debug_module(&module);
    found.is_complete = false; /* any module can make the same jump */
    return found;
}
