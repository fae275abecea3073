#include "log/reader.h"

#include <ar.h>
#include <elf.h>

#include "archives/unpack.h"
#include "dumps/dump_file.h"
#include "log/decoder.h"
#include "log/junit.h"
#include "log/notebook.h"

typedef struct {
    const char *name;
    cg_scanner *scanner;
    size_t logs, problems;
} reading;

#define SAMPLE_SIZE 8192
#define MAX_CONTROL_PERCENT 4 /* random bytes have about 9 */

/* Zeros do not count, because a crash or a rotation leaves runs of them in a log. */
static bool is_binary(cg_bytes start) {
    if (start.size >= SARMAG &&
        (memcmp(start.data, ELFMAG, SELFMAG) == 0 || memcmp(start.data, ARMAG, SARMAG) == 0))
        return true;
    size_t bytes = 0;
    size_t controls = 0;
    for (size_t i = 0; i < start.size && bytes < SAMPLE_SIZE; i++) {
        bytes += start.data[i] != 0;
        controls += start.data[i] < ' ' && !strchr("\a\b\t\n\v\f\r\033", start.data[i]);
    }
    return 100 * controls > MAX_CONTROL_PERCENT * bytes;
}

static void scan_text(cg_scanner *scanner, cg_bytes block, cg_decoder *decoder, cg_stream *stream) {
    if (cg_is_junit_report(block)) {
        cg_scan_junit_report(scanner, block, decoder, stream);
        return;
    }
    cg_json_lines lines = {scanner};
    bool is_done = false;
    if (cg_may_be_notebook(block))
        is_done = cg_scan_notebook(&lines, block, decoder, stream);
    else
        cg_scan_lines(&lines, block);
    while (!is_done && (block = cg_decode_block(decoder)).size > 0)
        cg_scan_lines(&lines, block);
    if (!cg_finish_lines(&lines))
        cg_fail_stream(stream, "memory ran out");
}

static void scan_file(void *context, const char *path, cg_stream *stream) {
    reading *all = context;
    const char *member = cg_equal(path, all->name) ? NULL : path + strlen(all->name) + 1;
    /* An archive may hold programs and data, and a library has the text of errors that never
     * happened. Their zeros can look like UTF-16, so a member is tested before it is decoded. */
    if (member && !cg_has_byte_order_mark(cg_peek_block(stream)) &&
        is_binary(cg_peek_block(stream)))
        return;
    if (cg_is_dump(cg_peek_block(stream))) {
        cg_fail_stream(stream, "it is a GPU core dump. Save it as a plain file, and name that.");
        return;
    }
    all->logs++;
    cg_decoder *decoder = cg_open_decoder(stream);
    if (!decoder)
        return;
    cg_bytes block = cg_decode_block(decoder);
    cg_start_file(all->scanner, member);
    if (is_binary(block))
        cg_fail_stream(
            stream,
            "it is binary data, not a log. For a program or a library, use cudaguard inspect");
    else
        scan_text(all->scanner, block, decoder, stream);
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
    else if (!hits->has_text && !all.problems)
        report_problem(&all, name,
                       "it is empty, or holds no output of a job. Errors go to standard error, so "
                       "save that too: COMMAND 2>&1 | tee job.log");
    return all.problems == 0;
}
