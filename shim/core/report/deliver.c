#include "core/report/deliver.h"

#include <stdatomic.h>
#include <unistd.h>

#include "core/base/files.h"
#include "core/base/settings.h"
#include "core/report/text.h"

static atomic_int report_descriptor = STDERR_FILENO;

void cg_redirect_reports(int descriptor) {
    report_descriptor = descriptor;
}

static void print_to_stderr(void (*write)(cg_buffer *, const cg_finding *, const cg_text_style *),
                            const cg_finding *finding) {
    int descriptor = report_descriptor;
    cg_buffer text = {0};
    write(&text, finding,
          &(cg_text_style){cg_wants_colour(descriptor), cg_get_settings()->start_folder});
    if (descriptor == STDERR_FILENO)
        cg_write_stderr(&text);
    else
        cg_write_all(descriptor, text.data, text.length);
    cg_buffer_free(&text);
}

static bool print_to_log(const cg_finding *finding) {
    static bool was_reported;
    const cg_settings *settings = cg_get_settings();
    if (!settings->log)
        return false;
    cg_buffer text = {0};
    cg_write_report(&text, finding, &(cg_text_style){false, settings->start_folder});
    bool written = cg_append_file(settings->log, text.data, text.length);
    if (!written && !was_reported)
        cg_print_error("cannot write CUDAGUARD_LOG=%s: %m", settings->log);
    was_reported |= !written;
    cg_buffer_free(&text);
    return written;
}

void cg_deliver_report(const cg_finding *finding, bool also_to_stderr) {
    if (!print_to_log(finding) || also_to_stderr)
        print_to_stderr(cg_write_report, finding);
}

void cg_print_reminder(const cg_finding *finding) {
    print_to_stderr(finding->severity == CG_ERROR ? cg_write_brief : cg_write_mention, finding);
}
