#include "dumps/dump_finding.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "core/base/clock.h"
#include "core/diagnose/diagnose.h"
#include "core/probe/process.h"
#include "core/report/names.h"
#include "dumps/device_stack.h"
#include "dumps/exceptions.h"
#include "dumps/launches.h"

static cg_short_text index_text(dim3 index) {
    cg_short_text text;
    snprintf(text.text, sizeof text.text, "(%u,%u,%u)", index.x, index.y & 0xffff,
             index.z & 0xffff);
    return text;
}

static void add_index(cg_finding *finding, const char *key, dim3 index) {
    cg_datum *list = cg_add_evidence(finding, key, CG_EMPTY_LIST);
    const unsigned parts[] = {index.x, index.y, index.z};
    for (size_t i = 0; i < CG_COUNT(parts); i++)
        cg_append_datum(&finding->arena, list, NULL, cg_integer(parts[i]));
}

static void describe_thread(const cg_dump *dump, cg_finding *finding) {
    if (!dump->has_thread) {
        cg_add_detail(finding, "thread", "not known: it had exited when the GPU noticed the fault");
        return;
    }
    add_index(finding, "block", dump->block);
    add_index(finding, "thread", dump->thread);
    cg_add_count(finding, "warps", dump->warps);
    cg_buffer row = {0};
    cg_buffer_printf(&row, "block %s, thread %s", index_text(dump->block).text,
                     index_text(dump->thread).text);
    /* The GPU records a fault for a whole warp. */
    if (dump->exception != CG_EXCEPTION_ASSERT)
        cg_buffer_puts(&row, " or another of its warp");
    if (dump->warps > 1)
        cg_buffer_printf(&row, "; %zu warps failed", dump->warps);
    if (!row.failed)
        cg_add_detail(finding, "thread", "%s", row.data);
    cg_buffer_free(&row);
    if (dump->kernel_address)
        cg_add_detail(finding, "grid", "%s blocks of %s threads", index_text(dump->grid_size).text,
                      index_text(dump->block_size).text);
}

static void explain_limits(const cg_dump *dump, const cg_device_stack *code, cg_finding *finding) {
    bool is_waiting =
        dump->exception == CG_EXCEPTION_ASSERT || dump->exception == CG_EXCEPTION_TRAP;
    bool has_site = cg_frame_is_known(&code->site);
    if (!dump->address)
        cg_add_note(finding, "The dump does not say which instruction failed.");
    else if (code->address_is_unknown && !(is_waiting && has_site))
        cg_add_note(finding, "The dump holds no code at the failing address, 0x%" PRIx64 ".%s",
                    dump->address, has_site ? " The place that is shown is its caller." : "");
    else if (!dump->is_precise && !is_waiting)
        cg_add_note(finding, "The GPU did not record the failing instruction. The place that is "
                             "shown is where it stopped the thread, which can be later.");
    if (code->source_has_changed)
        cg_add_note(finding,
                    "%s has changed since the kernel was built, so its line is not quoted.",
                    cg_base_name(code->site.file));
    if (code->lines_are_corrupt)
        cg_add_note(finding, "The kernel's line table is corrupt, or is of a newer kind.");
    else if (has_site && !code->site.file)
        cg_add_fix(finding, "To see the line inside the kernel, rebuild the kernel with nvcc "
                            "-lineinfo. For a Triton kernel, unset TRITON_DISABLE_LINE_INFO.");
}

static void describe_dump(const cg_dump *dump, const char *path, const cg_device_stack *code,
                          cg_finding *finding) {
    const char *name = cg_exception_of(dump->exception).name;
    name = name ? name : cg_arena_printf(&finding->arena, "number %" PRIu32, dump->exception);
    describe_thread(dump, finding);
    if (name)
        cg_add_detail(finding, "dump", "the GPU's exception was: %s", name);
    cg_add_string(finding, "exception", name);
    if (dump->address)
        cg_add_string(finding, "pc", cg_arena_printf(&finding->arena, "0x%" PRIx64, dump->address));
    cg_add_string(finding, "core_dump", path);
    explain_limits(dump, code, finding);
}

/* `launch` is the journal's record of the launch that failed, or NULL if that is not certain. */
static void diagnose(const cg_dump *dump, const char *kernel, cg_journal_reader journal,
                     const cg_site_item *launch, cg_finding *finding) {
    cg_facts facts = {.code = cg_exception_of(dump->exception).error_code,
                      .kernel = kernel,
                      .gpu = dump->gpu,
                      .in_python = launch && launch->backtrace.python,
                      .was_traced = launch && journal.header->mode == CG_MODE_TRACE + 1,
                      .from_log = true}; /* since the process has ended */
    cg_diagnose(&facts, finding);
}

static bool has_launches(const cg_journal_copy *journal) {
    return journal && !journal->is_summary;
}

void cg_explain_dump(const cg_dump *dump, const char *path, const cg_journal_copy *journal,
                     cg_finding *finding) {
    cg_device_stack code = cg_read_device_stack(&finding->arena, dump);
    finding->device_site = code.site;
    finding->device = code.stack;
    cg_journal_reader view = has_launches(journal) ? journal->view : (cg_journal_reader){0};
    cg_launch_match match =
        view.header ? cg_match_launches(&finding->arena, view, code.kernel) : (cg_launch_match){0};
    const cg_site_item *launch = cg_is_exact_match(&match) ? match.best : NULL;
    diagnose(dump, launch && !code.kernel ? match.suspects[0].kernel : code.kernel, view, launch,
             finding);
    describe_dump(dump, path, &code, finding);
    if (dump->exception == CG_EXCEPTION_ASSERT)
        cg_add_fix(finding, "A dump holds neither the assertion's text nor the bad value. To see "
                            "them, use cudaguard run without --core.");
    if (view.header)
        cg_locate_launch(view, &match, finding);
}

void cg_explain_unreadable_dump(const char *problem, const char *path,
                                const cg_journal_copy *journal, cg_finding *finding) {
    finding->cause = CG_CAUSE_FAULT_OTHER;
    finding->headline = "a kernel failed, and its GPU core dump cannot be read";
    cg_add_detail(finding, "dump", "%s", problem);
    cg_add_string(finding, "core_dump", path);
    cg_add_fix(finding, "A full disk can spoil a dump, and so can a signal while it is written. "
                        "Run again, or leave out --core to see the error without a dump.");
    if (!has_launches(journal))
        return;
    cg_launch_match match = cg_match_launches(&finding->arena, journal->view, NULL);
    if (cg_is_exact_match(&match) && match.suspects[0].kernel) {
        finding->kernel = match.suspects[0].kernel;
        cg_add_detail(finding, "kernel", "%s", cg_plain_name(finding->kernel).text);
    }
    cg_locate_launch(journal->view, &match, finding);
}

void cg_add_dump_to_finding(const cg_dump *dump, const char *path, cg_finding *finding) {
    cg_device_stack code = cg_read_device_stack(&finding->arena, dump);
    finding->device_site = code.site;
    finding->device = code.stack;
    if (!finding->kernel && code.kernel) {
        finding->kernel = code.kernel;
        cg_add_detail(finding, "kernel", "%s", cg_plain_name(code.kernel).text);
    }
    describe_dump(dump, path, &code, finding);
}

void cg_set_dump_time(const char *path, cg_finding *finding) {
    struct stat status;
    if (stat(path, &status) != 0)
        return;
    char time[32];
    cg_format_time(status.st_mtim.tv_sec, (int)((uint64_t)status.st_mtim.tv_nsec / CG_MILLISECOND),
                   time);
    finding->time = cg_arena_copy(&finding->arena, time);
}
