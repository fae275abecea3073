#include "core/report/names.h"

#include "core/report/cells.h"

static const char *const anonymous_scopes[] = {"(anonymous namespace)::", "<unnamed>::"};

static size_t anonymous_scope_length(const char *text) {
    for (size_t i = 0; i < CG_COUNT(anonymous_scopes); i++)
        if (cg_starts_with(text, anonymous_scopes[i]))
            return strlen(anonymous_scopes[i]);
    return 0;
}

const char *cg_skip_brackets(const char *text) {
    int depth = 0;
    do {
        bool arrow = *text == '-' && text[1] == '>';
        depth += (strchr("<([{", *text) != NULL) - (strchr(">)]}", *text) != NULL);
        text += arrow ? 2 : 1;
    } while (*text && depth > 0);
    return text;
}

size_t cg_split_parameters(const char *name, cg_span *parameters, size_t capacity) {
    const char *end = name + strlen(name);
    if (!cg_ends_with(name, ")"))
        return 0;
    end--;
    size_t count = 0;
    int depth = 0;
    for (const char *at = end; at-- > name && count < capacity;) {
        depth += (strchr(")>}", *at) != NULL) - (strchr("(<{", *at) != NULL);
        if (depth > 0 || (depth == 0 && *at != ','))
            continue;
        const char *start = at + 1 + (at[1] == ' ');
        memmove(parameters + 1, parameters, count++ * sizeof *parameters);
        parameters[0] = (cg_span){start, (size_t)(end - start)};
        if (depth < 0)
            return count;
        end = at;
    }
    return 0;
}

cg_name cg_qualified_name(const char *signature) {
    cg_name name = {""};
    size_t length = 0;
    for (const char *next = signature; next && *next;) {
        size_t keep = 0;
        if (anonymous_scope_length(next)) {
            next += anonymous_scope_length(next);
        } else if (cg_starts_with(next, "operator") && next[8] && strchr("([<>", next[8])) {
            keep = 8 + (strchr("([", next[8]) && next[9] ? 2 : strspn(next + 8, "<>="));
        } else if (*next == '(') {
            /* These are the parameters, unless something local to the function follows. */
            next = cg_skip_brackets(next);
            next += cg_starts_with(next, " const::") ? strlen(" const") : 0;
            if (!cg_starts_with(next, "::"))
                break;
        } else if (*next == '{') {
            next = cg_skip_brackets(next);
            next += cg_starts_with(next, "::") ? 2 : 0;
        } else if (*next == '<' || *next == '[') {
            next = cg_skip_brackets(next);
        } else if (*next == ' ' || *next == '*' || *next == '&') {
            if (cg_starts_with(next, " ["))
                break;
            length = 0; /* that was the return type */
            next++;
        } else {
            keep = 1;
        }
        for (; keep > 0; keep--, next++)
            if (length + 1 < sizeof name.text)
                name.text[length++] = *next;
    }
    name.text[length] = '\0';
    return name;
}

cg_name cg_plain_name(const char *signature) {
    cg_name name = cg_qualified_name(signature);
    const char *colon = strrchr(name.text, ':');
    if (colon)
        memmove(name.text, colon + 1, strlen(colon));
    return name;
}

const char *cg_path_in_packages(const char *path) {
    const char *inside = NULL;
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/'))
        if (cg_starts_with(slash, "/site-packages/") || cg_starts_with(slash, "/dist-packages/"))
            inside = slash + strlen("/site-packages/");
    return inside;
}

const char *cg_short_path(const char *path, const char *folder) {
    const char *inside = cg_path_in_packages(path);
    if (inside)
        return inside;
    if (folder && cg_starts_with(path, folder) && path[strlen(folder)] == '/')
        return path + strlen(folder) + 1;
    return path;
}

bool cg_is_notebook_cell(const char *path) {
    const char *folder = path ? strstr(path, "/ipykernel_") : NULL;
    const char *rest = folder ? folder + strlen("/ipykernel_") : NULL;
    return cg_cell_source(path) || cg_starts_with(path, "<ipython-input-") ||
           (rest && cg_equal(rest + strspn(rest, "0123456789/"), ".py"));
}
