/* libFuzzer target for the ELF, archive and fat binary reader. */
#include <stdlib.h>

#include "core/diagnose/architectures.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static cg_code code;
    memset(&code, 0, sizeof code);
    cg_bytes bytes = {data, size};
    if (!cg_read_code(bytes, &code) && !cg_may_hold_code(bytes))
        abort(); /* a folder search would have passed over a file that can be read */
    if (cg_coverage_of(&code, 86, 12040).running > code.modules)
        abort();
    return 0;
}
