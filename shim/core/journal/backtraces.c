#include "core/journal/backtraces.h"

#include <stdlib.h>

static cg_item write_python(const cg_stack *stack) {
    cg_item caller = 0;
    for (size_t i = stack->count; i-- > 0;) {
        const cg_frame *frame = &stack->frames[i];
        cg_python_item item = {caller, cg_intern_text(frame->file), cg_intern_text(frame->function),
                               frame->line};
        caller = cg_intern(&item, sizeof item);
    }
    return caller;
}

static cg_item write_calls(const cg_backtrace *backtrace) {
    cg_call_item *calls =
        backtrace->call_count ? malloc(backtrace->call_count * sizeof *calls) : NULL;
    if (!calls)
        return 0;
    cg_item module = 0;
    for (size_t i = 0; i < backtrace->call_count; i++) {
        const cg_code_place *call = &backtrace->calls[i];
        if (i == 0 || call->module != call[-1].module) {
            cg_module_item item = {cg_intern_text(call->module), 0, call->identity};
            module = cg_intern(&item, sizeof item);
        }
        calls[i] = (cg_call_item){module, (uint32_t)call->offset};
    }
    cg_item written = cg_intern(calls, backtrace->call_count * sizeof *calls);
    free(calls);
    return written;
}

cg_backtrace_item cg_write_backtrace(const cg_backtrace *backtrace) {
    return (cg_backtrace_item){write_calls(backtrace), write_python(&backtrace->python),
                               write_python(&backtrace->waiting)};
}
