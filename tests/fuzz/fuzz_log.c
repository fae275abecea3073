/* libFuzzer target for the log reader, from raw bytes to findings. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "findings/json.h"
#include "log/conclude.h"
#include "log/reader.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static cg_hits hits;
    memset(&hits, 0, sizeof hits);
    cg_findings findings = {0};
    cg_buffer out = {0};
    int file = memfd_create("log", 0);
    if (file < 0 || pwrite(file, data, size, 0) != (ssize_t)size)
        abort();
    cg_read_log("log", file, &hits);
    close(file);
    cg_conclude(&hits, &findings);
    cg_write_findings(&out, &findings, true);
    cg_put_document(&out, cg_findings_document(findings.items, findings.count));
    if (memchr(out.data, '\033', out.length))
        abort(); /* text from the log could drive a terminal */
    cg_buffer_free(&out);
    cg_free_findings(&findings);
    cg_arena_free(&hits.arena);
    return 0;
}
