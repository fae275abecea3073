#include "log/pattern.h"

#include <stdlib.h>

#include "core/base/files.h"

pcre2_code *cg_compile_pattern(const char *source, uint32_t options) {
    int error;
    size_t at;
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)source, PCRE2_ZERO_TERMINATED,
                                     PCRE2_EXTENDED | PCRE2_DUPNAMES | options, &error, &at, NULL);
    if (!code) {
        cg_print_error("this expression cannot be compiled at character %zu: %s", at, source);
        abort();
    }
    pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);
    return code;
}

size_t cg_find_pattern(cg_pattern *pattern, const cg_line *line) {
    static pcre2_match_data *match;
    if (!match)
        match = pcre2_match_data_create(1, NULL);
    if (!pattern->code)
        pattern->code = cg_compile_pattern(pattern->source, PCRE2_CASELESS | PCRE2_NO_AUTO_CAPTURE);
    return pcre2_match(pattern->code, (PCRE2_SPTR)line->text, line->length, 0, 0, match, NULL) >= 0
               ? pcre2_get_ovector_pointer(match)[0]
               : CG_NOT_FOUND;
}
