#include "errors/make_finding.h"

#include "core/base/files.h"
#include "core/diagnose/diagnose.h"
#include "core/diagnose/errors.h"
#include "core/stack/python_layout.h"
#include "core/stack/user_frame.h"
#include "errors/failed_binary.h"
#include "errors/memory_users.h"

void cg_complete_facts(cg_inquiry *inquiry) {
    cg_facts *facts = &inquiry->facts;
    cg_arena *arena = &inquiry->finding->arena;
    facts->in_python = cg_is_python_process();
    facts->python_minor = cg_python_minor_version();
    facts->log = cg_read_driver_log(inquiry->driver_log, inquiry->thread, facts->code, arena);
    if (cg_error_of(facts->code)->kind == CG_KIND_IMAGE)
        cg_ask_about_binary(inquiry);
    if (facts->memory.total) {
        cg_ask_about_other_users(inquiry);
        cg_locate_holders(&inquiry->holders, arena, &facts->memory);
    }
}

cg_finding *cg_end_inquiry(cg_inquiry *inquiry, const cg_trace *trace, cg_certainty certainty) {
    cg_finding *finding = inquiry->finding;
    inquiry->finding = NULL;
    if (trace && trace->python.count)
        inquiry->facts.python_function = trace->python.frames[0].function;
    finding->certainty = certainty;
    cg_diagnose(&inquiry->facts, finding);
    cg_locate(finding, trace, !inquiry->skips_lines);

    const cg_process *process = &inquiry->process;
    finding->label = inquiry->label;
    finding->host = cg_arena_copy(&finding->arena, process->host);
    finding->time = cg_arena_copy(&finding->arena, process->time);
    finding->pid = process->pid;
    finding->rank = process->rank;
    finding->has_rank = process->rank >= 0;
    finding->run = cg_get_settings()->run;
    return finding;
}

void cg_say_report_is_lost(void) {
    static char text[] = "cudaguard: a CUDA call failed, but cannot be reported: this process has "
                         "run out of memory or threads\n";
    static atomic_bool was_said;
    if (!atomic_exchange(&was_said, true))
        cg_write_stderr(&(cg_buffer){.data = text, .length = sizeof text - 1});
}
