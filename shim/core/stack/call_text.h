/* Finds the call on a line of C or C++, so that two lines can be compared. */
#pragma once

#include "core/stack/source.h"

/* A call's text without white space. It is empty if the line has no call. */
typedef struct {
    char text[256];
    size_t callee_length; /* of the text before "<<<", or else before "(" */
    bool is_launch;
} cg_call_text;

/* Returns the launch that starts on the line, or else the first call. Any `if (...)`, `else` or
 * label before it is left out. */
cg_call_text cg_call_on_line(const cg_source *source, int line);

static inline bool cg_is_same_call(const cg_call_text *a, const cg_call_text *b) {
    return a->text[0] && cg_equal(a->text, b->text);
}

static inline bool cg_has_same_callee(const cg_call_text *a, const cg_call_text *b) {
    return a->callee_length && a->callee_length == b->callee_length &&
           memcmp(a->text, b->text, a->callee_length) == 0;
}

/* Replaces comments with spaces. */
void cg_blank_comments(const cg_source *source);

/* Whether the line is #if, #else, #endif or a similar directive. */
bool cg_is_conditional_directive(const char *line);
