/* libFuzzer target for the reader of GPU core dumps, their cubins and their line tables. */
#include <stdlib.h>

#include "core/report/text.h"
#include "dumps/dump_finding.h"
#include "dumps/line_table.h"

static void explain(cg_bytes bytes) {
    cg_dump dump;
    if (cg_read_dump(bytes, &dump) || !dump.exception)
        return;
    cg_finding *finding = cg_finding_new();
    cg_buffer report = {0};
    cg_explain_dump(&dump, "dump", NULL, finding);
    cg_write_report(&report, finding, &(cg_text_style){0});
    if (!finding->cause || report.failed || memchr(report.data, '\033', report.length))
        abort(); /* a dump's text must not drive the terminal */
    cg_buffer_free(&report);
    cg_finding_free(finding);
}

/* A line table is a small part of a dump, so the fuzzer is also given cubins alone. */
static void find_lines(cg_bytes bytes) {
    cg_elf cubin;
    cg_inlined_lines lines;
    if (!cg_elf_open(bytes, &cubin))
        return;
    for (uint64_t address = 0; address < 0x100; address += 0x30) {
        cg_find_lines(&cubin, address, &lines);
        for (size_t i = 0; i < lines.count; i++)
            if (strlen(lines.places[i].file) == 0)
                abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    explain((cg_bytes){data, size});
    find_lines((cg_bytes){data, size});
    return 0;
}
