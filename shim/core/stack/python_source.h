/* Reads a Python function's statements from its source. */
#pragma once

#include "core/stack/source.h"

typedef struct {
    int line;         /* its first */
    const char *code; /* on one line, without comments or the contents of strings */
} cg_python_statement;

typedef struct {
    cg_python_statement *statements;
    size_t count;
} cg_python_body;

/* The body of the function of this name that holds the line, or that the line is a decorator of.
 * A docstring is left out. It is empty if there is no such function. */
cg_python_body cg_read_python_body(cg_arena *arena, const char *file, int line, const char *name);

/* Whether the statement assigns to this name, or calls a function or method of this name. */
bool cg_assigns_or_calls(const char *code, const char *name);
