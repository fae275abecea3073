#include "log/reader.h"

#include <ar.h>
#include <elf.h>

#include "archives/unpack.h"
#include "log/decoder.h"
#include "log/notebook.h"

typedef struct {
    const char *name;
    cg_scanner *scanner;
    size_t logs, problems;
} reading;

static bool is_binary(cg_bytes start) {
    return start.size >= SARMAG &&
           (memcmp(start.data, ELFMAG, SELFMAG) == 0 || memcmp(start.data, ARMAG, SARMAG) == 0);
}

static void scan_file(void *context, const char *path, cg_stream *stream) {
    reading *all = context;
    const char *member = cg_equal(path, all->name) ? NULL : path + strlen(all->name) + 1;
    /* A library holds the text of errors that never happened. */
    if (member && is_binary(cg_peek_block(stream)))
        return;
    all->logs++;
    cg_decoder *decoder = cg_open_decoder(stream);
    if (!decoder)
        return;
    cg_start_file(all->scanner, member);
    cg_bytes block = cg_decode_block(decoder);
    bool is_done = false;
    if (cg_may_be_notebook(block))
        is_done = cg_scan_notebook(all->scanner, block, decoder, stream);
    else
        cg_scan(all->scanner, block);
    while (!is_done && (block = cg_decode_block(decoder)).size > 0)
        cg_scan(all->scanner, block);
    cg_close_decoder(decoder);
}

static void report_problem(void *context, const char *path, const char *problem) {
    reading *all = context;
    cg_print_error("%s: %s", path, problem);
    all->problems++;
}

bool cg_read_log(const char *name, int descriptor, cg_hits *hits) {
    reading all = {name, cg_start_scan(hits)};
    if (!all.scanner) {
        report_problem(&all, name, "memory ran out");
        return false;
    }
    cg_unpack(&(cg_unpack_visitor){scan_file, report_problem, .context = &all}, name, descriptor);
    cg_finish_scan(all.scanner);
    if (!all.logs && !all.problems)
        report_problem(&all, name, "it is an archive that holds no log");
    return all.problems == 0;
}
