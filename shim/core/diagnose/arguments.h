/* A kernel's arguments, as rows of the report and as evidence. */
#pragma once

#include "core/diagnose/facts.h"

void cg_describe_arguments(const cg_argument_facts *arguments, cg_finding *finding);

/* "arg 1", or "byte 8 of arg 1". */
cg_short_text cg_argument_name(const cg_argument *argument);

/* Returns false if the argument is not an integer. One with no type is taken for one. */
bool cg_integer_argument(const cg_argument *argument, int64_t *value);
