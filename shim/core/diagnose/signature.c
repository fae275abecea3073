#include "core/diagnose/signature.h"

#include <ctype.h>

#include "core/report/names.h"

typedef struct {
    uint64_t name; /* a hash of the words that both spellings have */
    int pointers;
    bool is_built_in, is_pack;
} parameter;

/* The opening parenthesis, or NULL. */
static const char *find_parameters(const char *at) {
    while (*at && (*at != '(' || cg_starts_with(at, "(anonymous")))
        at = strchr("<(", *at) ? cg_skip_brackets(at) : at + 1;
    return *at ? at : NULL;
}

static const char *read_word(const char *at, parameter *one) {
    static const char *const optional[] = {"const",    "volatile",     "signed", "int",
                                           "restrict", "__restrict__", NULL};
    static const char *const built_in[] = {"void",  "bool",   "char",     "short", "long",
                                           "float", "double", "unsigned", NULL};
    char word[64] = "";
    size_t length = 0;
    for (; isalnum((unsigned char)*at) || *at == '_'; at++)
        if (length + 1 < sizeof word)
            word[length++] = *at;
    if (cg_any(cg_equal, word, optional))
        return at;
    one->is_built_in &= cg_any(cg_equal, word, built_in);
    one->name += cg_hash(CG_HASH_SEED, word, length);
    return at;
}

/* Scopes and template arguments are left out. Returns the comma or parenthesis that ends it. */
static const char *read_parameter(const char *at, parameter *one) {
    *one = (parameter){.is_built_in = true};
    while (*at && *at != ',' && *at != ')') {
        one->pointers += *at == '*';
        one->is_pack |= *at == '.';
        one->name = *at == ':' ? 0 : one->name;
        at = isalpha((unsigned char)*at) || *at == '_' ? read_word(at, one)
             : strchr("<([", *at)                      ? cg_skip_brackets(at)
                                                       : at + 1;
    }
    return at;
}

/* In a template, nvcc gives the parameters as they were written, and the demangler their types. */
static bool have_same_parameters(const char *written, const char *actual, bool is_template) {
    if ((written[1] == ')') != (actual[1] == ')') && !cg_contains(written, "..."))
        return false;
    do {
        parameter a;
        parameter b;
        written = read_parameter(written + 1, &a);
        actual = read_parameter(actual + 1, &b);
        if (a.is_pack || !*written) /* a long signature is cut */
            return true;
        bool fits = is_template && !a.is_built_in ? a.pointers <= b.pointers
                                                  : a.pointers == b.pointers && a.name == b.name;
        if (!fits || (*written != *actual && !cg_contains(written, "...")))
            return false;
    } while (*written == ',' && *actual == ',');
    return true;
}

cg_signature_match cg_match_signature(const char *asserting, const char *kernel) {
    cg_name name = cg_plain_name(asserting);
    if (!name.text[0] || !cg_equal(name.text, cg_plain_name(kernel).text))
        return CG_OTHER_FUNCTION;
    const char *written = find_parameters(asserting);
    const char *actual = find_parameters(kernel);
    if (!written)
        return actual ? CG_SAME_NAME : CG_SAME_FUNCTION;

    const char *rest = cg_skip_brackets(written);
    bool is_template = actual && actual > kernel && actual[-1] == '>';
    bool is_cut = !*rest && rest[-1] != ')';
    if (!cg_starts_with(asserting, "void ") ||
        (!is_cut && cg_starts_with(rest, " [with") != is_template))
        return CG_OTHER_FUNCTION;
    bool is_same_scope =
        cg_equal(cg_qualified_name(asserting).text, cg_qualified_name(kernel).text);
    if (!actual) /* whose name has no namespace, even if it is in one */
        return is_same_scope ? CG_SAME_FUNCTION : CG_SAME_NAME;
    if (!is_same_scope)
        return CG_OTHER_FUNCTION;
    return have_same_parameters(written, actual, is_template) ? CG_SAME_FUNCTION : CG_SAME_NAME;
}
