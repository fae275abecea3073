#include "core/stack/call_text.h"

#include <stdio.h>

#define MAX_STATEMENT_LINES 12
#define MAX_STATEMENT_BYTES 1024
#define SPACE " \t\r"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

static const char *skip_parentheses(const char *text) {
    int depth = 0;
    do
        depth += (*text == '(') - (*text == ')');
    while (*++text && depth > 0);
    return text;
}

/* Skips the keywords and conditions before a statement, such as `else if (...)`. */
static const char *skip_keywords(const char *text) {
    static const char *const keywords[] = {"if", "constexpr", "else",   "for",
                                           "do", "while",     "return", NULL};
    for (;;) {
        text += strspn(text, SPACE);
        char word[16] = "";
        size_t length = strspn(text, LETTERS);
        memcpy(word, text, length < sizeof word ? length : 0);
        if (!cg_any(cg_equal, word, keywords))
            return text;
        text += length + strspn(text + length, SPACE);
        text = *text == '(' ? skip_parentheses(text) : text;
    }
}

static const char *skip_launch_configuration(const char *text) {
    const char *end = strstr(text, ">>>");
    return end ? end : text + strlen(text);
}

static const char *end_of_statement(const char *text) {
    while (*text && !strchr(";{}", *text) && (*text != ':' || text[1] == ':'))
        text = *text == '('                  ? skip_parentheses(text)
               : cg_starts_with(text, "<<<") ? skip_launch_configuration(text)
                                             : text + (*text == ':' ? 2 : 1);
    return text;
}

static cg_call_text normalize_call(const char *start, const char *opening, const char *end) {
    cg_call_text call = {.is_launch = *opening == '<'};
    for (size_t length = 0; start < end && length + 1 < sizeof call.text; start++) {
        call.callee_length = start == opening ? length : call.callee_length;
        if (!strchr(SPACE, *start))
            call.text[length++] = *start;
    }
    return call;
}

cg_call_text cg_call_on_line(const cg_source *source, int line) {
    char text[MAX_STATEMENT_BYTES] = "";
    size_t length = 0;
    for (int i = 0; i < MAX_STATEMENT_LINES && length < sizeof text && !strchr(text, ';'); i++)
        length += (size_t)snprintf(text + length, sizeof text - length, "%s ",
                                   cg_line_of(source, line + i));
    size_t first_line = strlen(cg_line_of(source, line));
    const char *bracket = cg_contains(text, "<<<") ? "<<<" : "(";
    for (const char *at = skip_keywords(text); *at && (size_t)(at - text) < first_line;) {
        const char *end = end_of_statement(at);
        const char *opening = strstr(at, bracket);
        if (opening && opening > at && opening < end && *end != '{')
            return normalize_call(at, opening, end);
        at = skip_keywords(end + (*end != '\0'));
    }
    return (cg_call_text){0};
}

void cg_blank_comments(const cg_source *source) {
    bool in_comment = false;
    for (int i = 0; i < source->count; i++) {
        bool in_string = false;
        for (char *at = source->lines[i]; *at; at++) {
            if (!in_string && cg_starts_with(at, in_comment ? "*/" : "/*")) {
                in_comment = !in_comment;
                *at++ = ' ';
                *at = ' ';
            } else if (in_comment) {
                *at = ' ';
            } else if (!in_string && cg_starts_with(at, "//")) {
                *at = '\0';
                break;
            } else {
                in_string ^= *at == '"';
                at += *at == '\\' && at[1];
            }
        }
    }
}

bool cg_is_conditional_directive(const char *line) {
    static const char *const directives[] = {"if", "el", "endif", NULL};
    line += strspn(line, SPACE);
    return *line == '#' && cg_any(cg_starts_with, line + 1 + strspn(line + 1, SPACE), directives);
}
