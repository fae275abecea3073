/* Regular expressions that are written in the source. White space in them is ignored. */
#pragma once

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "log/window.h"

/* Aborts on a mistake in the expression, which a test finds. Never freed. */
pcre2_code *cg_compile_pattern(const char *source, uint32_t options);

/* Set only `source`. It is compiled on first use, and ignores case. */
typedef struct {
    const char *source;
    pcre2_code *code;
} cg_pattern;

#define CG_NOT_FOUND SIZE_MAX

/* Where the first match in the line's text starts, or CG_NOT_FOUND. */
size_t cg_find_pattern(cg_pattern *pattern, const cg_line *line);

static inline bool cg_matches(cg_pattern *pattern, const cg_line *line) {
    return cg_find_pattern(pattern, line) != CG_NOT_FOUND;
}
