/* The functions of cudaguard.h. */
#define CUDAGUARD_API __attribute__((visibility("default")))
#include "cudaguard.h"

#include "state/control.h"

int cudaguard_set_mode(const char *mode) {
    cg_mode parsed;
    if (!cg_parse_mode(mode, &parsed))
        return -1;
    cg_set_mode(parsed);
    return 0;
}

const char *cudaguard_get_mode(void) {
    return cg_mode_name(cg_current_mode());
}

void cudaguard_set_label(const char *label) {
    cg_set_label(label);
}

const char *cudaguard_version(void) {
    return CG_VERSION;
}
