/* Which of pytest's tests a call belongs to. Names are node ids, in the arena, or NULL. */
#pragma once

#include "core/report/finding.h"

/* The test that pytest says is running, in this process or the one that started it. */
const char *cg_current_test(cg_arena *arena);

/* A launch that was not waited for may be from a test before the `current` one. Its stack tells the
 * test's function, though not its parameters. */
const char *cg_test_of_earlier_launch(cg_arena *arena, const cg_stack *stack, const char *current);
