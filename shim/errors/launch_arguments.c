#include "errors/launch_arguments.h"

#include <stdlib.h>

#include "errors/pointers.h"
#include "state/arguments.h"

#define MAX_ARGUMENTS 128
#define MAX_SEARCHED_STRUCT 128 /* bytes */
#define TRITON_SCRATCH_POINTERS 2
/* Counts and sizes lie below this, and user space ends at the other. */
#define LOWEST_LIKELY_ADDRESS (UINT64_C(1) << 40)
#define HIGHEST_ADDRESS (UINT64_C(1) << 48)

/* Their classes have unused members and slots, which hold whatever was on the stack. */
static const char *const library_classes[] = {
    "at::", "c10::", "cub::", "thrust::", "cutlass::", "cute::", "Eigen::", NULL};

typedef struct {
    cg_failure *failure;
    const cg_kept_arguments *kept;
    cg_argument_facts *facts;
    bool is_triton;
} judging;

static uint64_t word_at(const struct cg_kept_argument *argument, size_t offset) {
    uint64_t word = 0;
    size_t left = argument->kept - offset;
    memcpy(&word, argument->bytes + offset, left < sizeof word ? left : sizeof word);
    return word;
}

static cg_pointer judge(const judging *state, uint64_t address) {
    return cg_judge_pointer(state->failure, address, state->kept->moment);
}

static void add(const judging *state, cg_argument argument) {
    if (state->facts->count < MAX_ARGUMENTS)
        state->facts->list[state->facts->count++] = argument;
    else
        state->facts->is_partial = true;
}

static bool looks_like_address(uint64_t word) {
    return word >= LOWEST_LIKELY_ADDRESS && word < HIGHEST_ADDRESS;
}

/* An int beside stale padding can look like an address, but hardly like the start of a block. */
static bool is_convincing(const cg_pointer *pointer) {
    return pointer->verdict == CG_POINTER_LIVE ||
           (pointer->kind != CG_NO_BLOCK && pointer->offset == 0) ||
           (pointer->verdict == CG_POINTER_HOST && pointer->address % 4 == 0 &&
            (uint32_t)pointer->address >= 1 << 20);
}

static bool is_searchable(const cg_argument *whole) {
    return whole->size <= MAX_SEARCHED_STRUCT && !cg_any(cg_contains, whole->type, library_classes);
}

static void add_class(const judging *state, cg_argument whole, size_t leading_pointers) {
    const struct cg_kept_argument *kept = &state->kept->list[whole.index];
    size_t words = kept->kept / sizeof(void *);
    words = leading_pointers        ? (leading_pointers < words ? leading_pointers : words)
            : is_searchable(&whole) ? words
                                    : 0;
    /* Even a search cannot tell a null member from a zero. */
    state->facts->is_partial |= !leading_pointers && (!kept->kept || whole.size >= sizeof(void *));
    size_t before = state->facts->count;
    for (size_t i = 0; i < words; i++) {
        cg_argument member = whole;
        member.is_member = true;
        member.member_offset = i * sizeof(void *);
        member.bits = word_at(kept, member.member_offset);
        if (!leading_pointers && !looks_like_address(member.bits))
            continue;
        member.pointer = judge(state, member.bits);
        if (leading_pointers || is_convincing(&member.pointer))
            add(state, member);
    }
    if (state->facts->count == before)
        add(state, whole);
}

/* Triton passes a 0 as 32 bits unless it is told otherwise, so 64 bits of it are a pointer. */
static void add_untyped(const judging *state, cg_argument argument) {
    if (argument.size > sizeof(void *)) {
        add_class(state, argument, 0);
        return;
    }
    if (argument.size == sizeof(void *) && looks_like_address(argument.bits))
        argument.pointer = judge(state, argument.bits);
    if (argument.size == sizeof(void *) && argument.bits == 0)
        argument.pointer.verdict = state->is_triton ? CG_POINTER_NULL : CG_POINTER_UNKNOWN;
    add(state, argument);
}

static void add_argument(const judging *state, size_t index, const cg_parameter *parameter) {
    const struct cg_kept_argument *kept = &state->kept->list[index];
    cg_arena *arena = &state->failure->finding->arena;
    cg_argument argument = {.index = index,
                            .type_class = parameter->type_class,
                            .size = kept->size,
                            .has_bits = kept->kept > 0 && kept->size <= sizeof(uint64_t),
                            .bits = word_at(kept, 0),
                            .element_size = parameter->element_size,
                            .element_alignment = parameter->element_alignment};
    if (parameter->name.start)
        argument.type =
            cg_arena_printf(arena, "%.*s", (int)parameter->name.length, parameter->name.start);
    if (parameter->type_class == CG_CLASS_TYPE && !parameter->size) {
        add_class(state, argument, parameter->leading_pointers);
    } else if (!kept->kept) {
        state->facts->is_partial = true;
        add(state, argument);
    } else if (parameter->type_class == CG_UNTYPED) {
        add_untyped(state, argument);
    } else {
        if (parameter->type_class == CG_POINTER_TYPE)
            argument.pointer = judge(state, argument.bits);
        add(state, argument);
    }
}

static bool is_triton_launch(const cg_facts *facts, const cg_backtrace *backtrace) {
    for (size_t i = 0; i < backtrace->call_count; i++)
        if (cg_contains(cg_base_name(backtrace->calls[i].module), "triton_launcher"))
            return true;
    return cg_starts_with(facts->kernel, "triton_") ||
           (backtrace->python.count && cg_contains(backtrace->python.frames[0].file, "/triton/"));
}

static size_t count_without_scratch(const cg_kept_arguments *kept) {
    size_t count = kept->count;
    while (count > 0 && kept->count - count < TRITON_SCRATCH_POINTERS &&
           kept->list[count - 1].kept == sizeof(void *) && word_at(&kept->list[count - 1], 0) == 0)
        count--;
    return count;
}

static bool types_fit(const cg_parameter *parameters, size_t count, const cg_kept_arguments *kept) {
    for (size_t i = 0; count == kept->count && i < count; i++)
        if (parameters[i].size && parameters[i].size != kept->list[i].size)
            return false;
    return count == kept->count;
}

void cg_judge_arguments(cg_failure *failure, cg_item item, const cg_backtrace *backtrace) {
    cg_facts *facts = &failure->facts;
    cg_kept_arguments *kept = cg_read_kept_arguments(item);
    cg_argument *list =
        kept ? cg_arena_alloc(&failure->finding->arena, MAX_ARGUMENTS * sizeof *list) : NULL;
    if (list) {
        facts->arguments = (cg_argument_facts){true, list, .shape = kept->shape};
        facts->earlier_launches = kept->earlier_launches;
        cg_parameter parameters[CG_MAX_PARAMETERS];
        size_t count;
        bool is_typed = cg_read_parameters(facts->kernel, parameters, &count) &&
                        types_fit(parameters, count, kept);
        judging state = {failure, kept, &facts->arguments,
                         !is_typed && is_triton_launch(facts, backtrace)};
        facts->arguments.is_triton = state.is_triton;
        count = state.is_triton ? count_without_scratch(kept) : kept->count;
        for (size_t i = 0; i < count; i++)
            add_argument(&state, i, is_typed ? &parameters[i] : &(cg_parameter){0});
    }
    free(kept);
}
