#include "errors/pytest.h"

#include <stdlib.h>

#include "core/base/settings.h"
#include "core/report/names.h"

#define MAX_NAME_LENGTH 500

static const char *const test_callers[] = {"pytest_pyfunc_call", "_callTestMethod", NULL};

const char *cg_current_test(cg_arena *arena) {
    const char *value = getenv("PYTEST_CURRENT_TEST"); /* "a.py::test_b (call)" */
    const char *phase = value ? strrchr(value, '(') : NULL;
    if (!phase || phase < value + 2)
        return NULL;
    size_t length = (size_t)(phase - value) - 1;
    return cg_arena_copy_part(arena, value, length < MAX_NAME_LENGTH ? length : MAX_NAME_LENGTH);
}

static const char *name_of(cg_arena *arena, const cg_frame *test, const char *current) {
    if (!test->file || !test->function)
        return NULL;
    const char *file = cg_arena_copy_part(arena, current, strcspn(current, ":"));
    const char *plain = cg_arena_copy_part(arena, current, strcspn(current, "["));
    const char *colon = plain ? strrchr(plain, ':') : NULL;
    const char *dot = strrchr(test->function, '.');
    const char *function = dot ? dot + 1 : test->function;
    if (file && colon && cg_ends_with(test->file, file) && cg_equal(colon + 1, function))
        return plain;
    return cg_arena_printf(arena, "%s::%s",
                           cg_short_path(test->file, cg_get_settings()->start_folder), function);
}

const char *cg_test_of_earlier_launch(cg_arena *arena, const cg_stack *stack, const char *current) {
    bool is_pytests_own = false;
    for (size_t i = 1; current && i < stack->count; i++) {
        is_pytests_own |= cg_contains(stack->frames[i].file, "/_pytest/");
        if (!cg_any(cg_ends_with, stack->frames[i].function, test_callers))
            continue;
        /* Decorators come between. */
        while (i > 1 && !cg_contains(stack->frames[i - 1].function, "test"))
            i--;
        bool is_test = cg_contains(stack->frames[i - 1].function, "test");
        return is_test ? name_of(arena, &stack->frames[i - 1], current) : NULL;
    }
    return is_pytests_own ? NULL : current;
}
