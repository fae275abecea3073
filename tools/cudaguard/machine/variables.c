#include "machine/variables.h"

#include <ctype.h>
#include <stdlib.h>
#include <unistd.h>

#include "machine/spelling.h"

#define MAX_NAME_LENGTH 48

static bool note_if_misspelt(const char *name, size_t length, const char *variable,
                             cg_finding *finding) {
    bool is_right = length == strlen(variable) && memcmp(name, variable, length) == 0;
    if (is_right || cg_edit_distance(name, length, variable) > strlen(variable) / 8)
        return false;
    cg_add_note(finding, "A likely reason: %.*s is set, which looks like a misspelling of %s.",
                (int)length, name, variable);
    cg_add_string(finding, "misspelt", cg_arena_copy_part(&finding->arena, name, length));
    return true;
}

bool cg_note_lost_variable(const char *variable, const char *text, cg_finding *finding) {
    if (getenv(variable))
        return false;
    for (char **entry = environ; *entry; entry++)
        if (note_if_misspelt(*entry, strcspn(*entry, "="), variable, finding))
            return true;
    for (const char *sign = text; sign && (sign = strchr(sign, '=')); sign++) {
        const char *name = sign;
        while (name > text && sign - name <= MAX_NAME_LENGTH &&
               (isalnum((unsigned char)name[-1]) || name[-1] == '_'))
            name--;
        if (note_if_misspelt(name, (size_t)(sign - name), variable, finding))
            return true;
        bool is_exported = name - text >= 7 && cg_starts_with(name - 7, "export ");
        if ((size_t)(sign - name) == strlen(variable) && cg_starts_with(name, variable) &&
            !is_exported) {
            cg_add_note(
                finding,
                "A likely reason: %s is set, but not exported, so the build does not see it.",
                variable);
            cg_add_string(finding, "not_exported", variable);
            return true;
        }
    }
    return false;
}
