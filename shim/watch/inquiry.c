#include "watch/inquiry.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/settings.h"
#include "diagnose/diagnose.h"
#include "diagnose/errors.h"
#include "journal/own.h"
#include "probe/process.h"
#include "stack/python_layout.h"
#include "stack/site.h"
#include "watch/allocations.h"
#include "watch/binary.h"
#include "watch/pytest.h"
#include "watch/thread.h"

CG_READ_MOSTLY atomic_bool cg_cuda_has_started;
static atomic_bool forked_after_start;

void cg_note_cuda_started(void) {
    if (cg_cuda_has_started)
        return;
    cg_start_journal();
    cg_cuda_has_started = true;
}

void cg_inquiry_after_fork(void) {
    forked_after_start = cg_cuda_has_started;
}

static void ask_about_start(const cg_call *call, const cg_driver *driver, cg_inquiry *inquiry) {
    cg_facts *facts = &inquiry->facts;
    facts->forked = forked_after_start;
    facts->driver_path = cg_driver_path();
    facts->driver_absent = !facts->driver_path;
    facts->runtime = call->version;
    facts->visible_devices =
        cg_arena_copy(&inquiry->finding->arena, getenv("CUDA_VISIBLE_DEVICES"));

    if (facts->code != CG_ERROR_INVALID_DEVICE)
        return;
    if (!CG_DRIVER_OK(driver, cuDeviceGetCount, &facts->gpu_count))
        facts->gpu_count = 0;
    facts->has_ordinal = call->ordinal != NULL;
    facts->ordinal = call->ordinal ? *call->ordinal : 0;
}

/* In a container, NVML gives the host's pids, so this process may not find itself in the list. */
static void ask_about_others(const cg_driver *driver, cg_inquiry *inquiry) {
    cg_arena *arena = &inquiry->finding->arena;
    cg_memory_facts *memory = &inquiry->facts.memory;
    size_t used = memory->total - memory->free;
    memory->others = used > memory->held ? used - memory->held : 0;
    /* Starting NVML is slow, and pointless where little is unaccounted for. */
    bool matters = memory->others > memory->total / 10;
    memory->knows_others = !matters || !memory->held_is_partial;
    cg_gpu_users *all = matters ? cg_arena_alloc(arena, sizeof *all) : NULL;
    if (!all)
        return;
    cg_probe_gpu_users(driver, inquiry->facts.gpu.ordinal, arena, all);
    memory->other_processes = all->users;
    for (size_t i = 0; i < all->count; i++) {
        if (all->users[i].pid != getpid()) {
            all->users[memory->other_count++] = all->users[i];
            continue;
        }
        memory->held = all->users[i].bytes;
        memory->others = used > memory->held ? used - memory->held : 0;
        memory->knows_others = true;
        memory->held_is_partial = false;
    }
}

static void ask_about_memory(const cg_call *call, const cg_driver *driver, cg_inquiry *inquiry) {
    cg_memory_facts *memory = &inquiry->facts.memory;
    memory->is_host = call->hook->role == CG_ROLE_PIN;
    memory->requested = call->bytes;
    if (memory->is_host || !cg_current_context(driver) ||
        !CG_DRIVER_OK(driver, cuMemGetInfo_v2, &memory->free, &memory->total)) {
        memory->free = memory->total = 0;
        return;
    }
    const char *settings = getenv("PYTORCH_CUDA_ALLOC_CONF");
    memory->allocator_settings = settings ? settings : getenv("PYTORCH_ALLOC_CONF");
    cg_describe_allocations(call, &inquiry->finding->arena, memory);
    ask_about_others(driver, inquiry);
}

bool cg_begin_inquiry(cg_inquiry *inquiry, const cg_call *call, int code) {
    cg_facts *facts = &inquiry->facts;
    *facts = (cg_facts){.code = code,
                        .driver_layer = call->hook->driver_layer,
                        .api = call->hook->name,
                        .in_python = cg_is_python_process(),
                        .python_minor = cg_python_minor_version(),
                        .at_start = cg_starts_cuda(call->hook->role)};
    inquiry->skips_lines = false;
    inquiry->finding = cg_finding_new();
    if (!inquiry->finding)
        return false;

    const cg_thread *thread = call->thread;
    const cg_driver *driver = cg_driver_of(call);
    cg_error_kind kind = cg_error_of(code)->kind;
    facts->log = cg_probe_driver_log(driver, &inquiry->finding->arena, code);
    if (!CG_DRIVER_OK(driver, cuDriverGetVersion, &facts->driver_version))
        facts->driver_version = 0;
    if (kind == CG_KIND_START || (facts->at_start && kind == CG_KIND_OTHER)) {
        ask_about_start(call, driver, inquiry);
        return true;
    }
    int mode = cg_relax_capture_mode(driver);
    void *context = cg_current_context(driver);
    facts->gpu =
        cg_probe_gpu(driver, context && context == thread->known_context ? thread->known_gpu : -1);
    if (kind == CG_KIND_MEMORY)
        ask_about_memory(call, driver, inquiry);
    else if (kind == CG_KIND_IMAGE)
        cg_ask_about_binary(call, inquiry);
    else if (kind == CG_KIND_OTHER)
        facts->kernel_limits = cg_probe_kernel(driver, call->driver_function, facts->gpu.ordinal);
    cg_restore_capture_mode(driver, mode);
    return true;
}

cg_finding *cg_end_inquiry(cg_inquiry *inquiry, const cg_trace *trace) {
    cg_finding *finding = inquiry->finding;
    if (trace && trace->python.count)
        inquiry->facts.python_function = trace->python.frames[0].function;
    cg_diagnose(&inquiry->facts, finding);
    cg_locate(finding, trace, !inquiry->skips_lines);

    cg_process process = cg_probe_process();
    finding->host = cg_arena_copy(&finding->arena, process.host);
    finding->time = cg_arena_copy(&finding->arena, process.time);
    finding->pid = process.pid;
    finding->rank = process.rank;
    finding->has_rank = process.rank >= 0;
    finding->test = cg_current_test(&finding->arena);
    finding->run = cg_get_settings()->run;
    return finding;
}
