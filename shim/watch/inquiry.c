#include "watch/inquiry.h"

#include <stdlib.h>

#include "base/settings.h"
#include "diagnose/diagnose.h"
#include "diagnose/errors.h"
#include "probe/process.h"
#include "stack/python_layout.h"
#include "stack/site.h"
#include "watch/thread.h"

static atomic_bool cuda_started;
static atomic_bool forked_after_start;

void cg_note_cuda_started(void) {
    if (!atomic_load_explicit(&cuda_started, memory_order_relaxed))
        cuda_started = true;
}

void cg_inquiry_after_fork(void) {
    forked_after_start = cuda_started;
}

static void ask_about_start(const cg_call *call, const cg_driver *driver, cg_inquiry *inquiry) {
    cg_facts *facts = &inquiry->facts;
    facts->forked = forked_after_start;
    facts->driver_path = cg_driver_path();
    facts->driver_absent = !facts->driver_path;
    facts->runtime = call->version;
    facts->visible_devices =
        cg_arena_copy(&inquiry->finding->arena, getenv("CUDA_VISIBLE_DEVICES"));
    if (!CG_DRIVER_OK(driver, cuDriverGetVersion, &facts->driver_version))
        facts->driver_version = 0;
    if (facts->code != CG_ERROR_INVALID_DEVICE)
        return;
    if (!CG_DRIVER_OK(driver, cuDeviceGetCount, &facts->gpu_count))
        facts->gpu_count = 0;
    facts->has_ordinal = call->ordinal != NULL;
    facts->ordinal = call->ordinal ? *call->ordinal : 0;
}

static void ask_about_memory(const cg_call *call, const cg_driver *driver, cg_facts *facts) {
    cg_memory_facts *memory = &facts->memory;
    memory->is_host = call->hook->role == CG_ROLE_PIN;
    memory->requested = call->bytes;
    if (!cg_current_context(driver) ||
        !CG_DRIVER_OK(driver, cuMemGetInfo_v2, &memory->free, &memory->total))
        memory->free = memory->total = 0;
}

bool cg_begin_inquiry(cg_inquiry *inquiry, const cg_call *call, int code) {
    cg_facts *facts = &inquiry->facts;
    *facts = (cg_facts){.code = code,
                        .driver_layer = call->hook->driver_layer,
                        .api = call->hook->name,
                        .in_python = cg_is_python_process(),
                        .at_start = call->hook->role == CG_ROLE_START};
    inquiry->skips_lines = false;
    inquiry->finding = cg_finding_new();
    if (!inquiry->finding)
        return false;

    const cg_thread *thread = call->thread;
    const cg_driver *driver = cg_driver_of(call);
    cg_error_kind kind = cg_error_of(code)->kind;
    facts->log = cg_probe_driver_log(driver, &inquiry->finding->arena, code);
    if (kind == CG_KIND_START || (facts->at_start && kind == CG_KIND_OTHER)) {
        ask_about_start(call, driver, inquiry);
        return true;
    }
    int mode = cg_relax_capture_mode(driver);
    void *context = cg_current_context(driver);
    facts->gpu =
        cg_probe_gpu(driver, context && context == thread->known_context ? thread->known_gpu : -1);
    if (kind == CG_KIND_MEMORY)
        ask_about_memory(call, driver, facts);
    cg_restore_capture_mode(driver, mode);
    return true;
}

cg_finding *cg_end_inquiry(cg_inquiry *inquiry, const cg_trace *trace) {
    cg_finding *finding = inquiry->finding;
    cg_diagnose(&inquiry->facts, finding);
    cg_locate(finding, trace, !inquiry->skips_lines);

    cg_process process = cg_probe_process();
    finding->host = cg_arena_copy(&finding->arena, process.host);
    finding->time = cg_arena_copy(&finding->arena, process.time);
    finding->pid = process.pid;
    finding->rank = process.rank;
    finding->has_rank = process.rank >= 0;
    finding->run = cg_get_settings()->run;
    return finding;
}
