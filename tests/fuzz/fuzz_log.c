/* libFuzzer target for the log reader, from raw bytes to findings. */
#include <stdlib.h>

#include "core/report/json.h"
#include "log/conclude.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static cg_hits hits;
    hits.count = 0;
    cg_findings findings = {0};
    cg_buffer out = {0};
    if (!cg_scan_text((const char *)data, size, &hits))
        abort();
    cg_conclude(&hits, &findings);
    cg_write_findings(&out, &findings, true);
    cg_write_json(&out, findings.items, findings.count, NULL);
    if (memchr(out.data, '\033', out.length))
        abort(); /* text from the log could drive a terminal */
    cg_buffer_free(&out);
    cg_free_findings(&findings);
    cg_arena_free(&hits.arena);
    return 0;
}
