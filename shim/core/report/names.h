/* Short forms of long names, for people. */
#pragma once

#include "core/base/common.h"

typedef struct {
    char text[256];
} cg_name;

/* A part of a longer string. */
typedef struct {
    const char *start;
    size_t length;
} cg_span;

static inline bool cg_span_equals(cg_span text, const char *word) {
    return text.length == strlen(word) && memcmp(text.start, word, text.length) == 0;
}

static inline bool cg_span_contains(cg_span text, const char *part) {
    return memmem(text.start, text.length, part, strlen(part)) != NULL;
}

static inline bool cg_span_ends_with(cg_span text, const char *end) {
    return text.length >= strlen(end) &&
           cg_span_equals((cg_span){text.start + text.length - strlen(end), strlen(end)}, end);
}

/* Splits the last bracketed list of a demangled name. Returns 0 if it has more than `capacity`. */
size_t cg_split_parameters(const char *name, cg_span *parameters, size_t capacity);

/* "void ns::f<T>(int) const" gives "ns::f". Also reads the form in nvcc's assertions. */
cg_name cg_qualified_name(const char *signature);

/* "void ns::f<T>(int) const" gives "f". */
cg_name cg_plain_name(const char *signature);

/* What follows the bracketed group that starts at `text`, or the end if that is not closed. */
const char *cg_skip_brackets(const char *text);

/* The part of the path after site-packages or dist-packages, or NULL if it has neither. */
const char *cg_path_in_packages(const char *path);

/* The path from its package on, or else relative to `folder` (which may be NULL). */
const char *cg_short_path(const char *path, const char *folder);

/* IPython gives each cell a file name, though there is no such file. */
bool cg_is_notebook_cell(const char *path);
