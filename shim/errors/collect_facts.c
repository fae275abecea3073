#include "errors/collect_facts.h"

#include <stdlib.h>

#include "core/diagnose/errors.h"
#include "errors/pytest.h"
#include "state/control.h"
#include "state/kernels.h"
#include "state/start.h"

#define FIGURES_LAST (10 * CG_MILLISECOND)

static void ask_about_start(const cg_call *call, cg_inquiry *inquiry) {
    cg_facts *facts = &inquiry->facts;
    facts->forked = cg_forked_after_start();
    facts->driver_path = cg_driver_path();
    facts->driver_absent = !facts->driver_path;
    facts->runtime = call->version;
    facts->visible_devices =
        cg_arena_copy(&inquiry->finding->arena, getenv("CUDA_VISIBLE_DEVICES"));

    if (facts->code != CG_ERROR_INVALID_DEVICE)
        return;
    if (!CG_DRIVER_OK(&inquiry->driver, cuDeviceGetCount, &facts->gpu_count))
        facts->gpu_count = 0;
    facts->has_ordinal = call->ordinal != NULL;
    facts->ordinal = call->ordinal ? *call->ordinal : 0;
}

static void ask_about_gpu(cg_thread *thread, cg_inquiry *inquiry) {
    int ordinal = inquiry->context->gpu;
    if (!thread->failed_gpu.known || thread->failed_gpu.ordinal != ordinal)
        thread->failed_gpu = cg_probe_gpu(&inquiry->driver, ordinal);
    inquiry->facts.gpu = thread->failed_gpu;
}

/* The driver is slow to give its figures, so a loop of failures asks only now and then. */
static void ask_about_free_memory(cg_thread *thread, cg_inquiry *inquiry) {
    cg_memory_facts *memory = &inquiry->facts.memory;
    cg_memory_figures *known = &thread->failed_memory;
    uint64_t now = cg_now();
    if (known->context != inquiry->context || known->held != memory->held ||
        now - known->time > FIGURES_LAST) {
        *known = (cg_memory_figures){inquiry->context, now, memory->held};
        if (!CG_DRIVER_OK(&inquiry->driver, cuMemGetInfo_v2, &known->free, &known->total))
            known->free = known->total = 0;
    }
    memory->free = known->free;
    memory->total = known->total;
}

static void ask_about_memory(const cg_call *call, cg_inquiry *inquiry) {
    cg_memory_facts *memory = &inquiry->facts.memory;
    cg_context *owner = cg_owner_of_memory(call);
    memory->is_host = call->hook->role == CG_ROLE_PIN || !owner;
    memory->requested = call->bytes;
    /* The driver gives figures only for the current context's GPU. */
    if (owner && owner != inquiry->context) {
        inquiry->context = owner;
        ask_about_gpu(call->thread, inquiry);
        return;
    }
    if (memory->is_host || !cg_current_context(&inquiry->driver))
        return;
    const char *settings = getenv("PYTORCH_CUDA_ALLOC_CONF");
    memory->allocator_settings =
        cg_arena_copy(&inquiry->finding->arena, settings ? settings : getenv("PYTORCH_ALLOC_CONF"));
    cg_count_allocations(call, memory, &inquiry->holders);
    ask_about_free_memory(call->thread, inquiry);
}

static void ask_about_launch(const cg_call *call, cg_inquiry *inquiry) {
    cg_facts *facts = &inquiry->facts;
    const void *function = call->driver_function;
    facts->kernel_limits = cg_probe_kernel(&inquiry->driver, function, cg_kind_of_handle(function),
                                           facts->gpu.ordinal);
    cg_dim3 block = call->shape.block;
    int blocks;
    if (function && facts->code == CG_ERROR_COOPERATIVE_TOO_LARGE &&
        CG_DRIVER_OK(&inquiry->driver, cuOccupancyMaxActiveBlocksPerMultiprocessor, &blocks,
                     function, (int)(block.x * block.y * block.z), call->shape.shared_bytes))
        facts->kernel_limits.blocks_per_multiprocessor = blocks;
    const cg_launch_attributes *attributes =
        facts->code == CG_ERROR_INVALID_CLUSTER && cg_launches(call->hook->role) ? call->attributes
                                                                                 : NULL;
    for (unsigned i = 0; attributes && attributes->list && i < attributes->count; i++)
        if (attributes->list[i].id == CG_LAUNCH_CLUSTER)
            facts->cluster = attributes->list[i].cluster;
}

static __attribute__((noinline)) void ask_driver(const cg_call *call, cg_inquiry *inquiry) {
    cg_facts *facts = &inquiry->facts;
    cg_error_kind kind = cg_error_of(facts->code)->kind;
    if (!CG_DRIVER_OK(&inquiry->driver, cuDriverGetVersion, &facts->driver_version))
        facts->driver_version = 0;
    if (kind == CG_KIND_START || (facts->at_start && kind == CG_KIND_OTHER)) {
        ask_about_start(call, inquiry);
        return;
    }
    int mode = cg_relax_capture_mode(&inquiry->driver);
    inquiry->context = cg_current_record(call->thread);
    ask_about_gpu(call->thread, inquiry);
    if (kind == CG_KIND_MEMORY)
        ask_about_memory(call, inquiry);
    else if (kind == CG_KIND_OTHER)
        ask_about_launch(call, inquiry);
    cg_restore_capture_mode(&inquiry->driver, mode);
}

/* The environment is read here, where the calling thread cannot be changing it. */
static __attribute__((noinline)) void copy_from_call(const cg_call *call, cg_inquiry *inquiry) {
    cg_arena *arena = &inquiry->finding->arena;
    const cg_kernel *kernel = call->launched ? call->launched : cg_find_kernel(call->kernel, NULL);
    inquiry->kernel =
        kernel ? kernel->name
               : cg_arena_copy(arena, call->hook->role == CG_ROLE_NAME ? call->name : NULL);
    inquiry->hook = call->hook;
    inquiry->caller = call->caller;
    inquiry->image = call->image ? call->image : cg_image_of_kernel(call->kernel);
    inquiry->path = cg_arena_copy(arena, call->path);
    inquiry->label = cg_label_at(arena, UINT64_MAX);
    inquiry->thread = pthread_self();
    inquiry->process = cg_probe_process();
    inquiry->finding->test = cg_current_test(arena);
    inquiry->facts.api = call->hook->name;
    inquiry->facts.driver_layer = call->hook->driver_layer;
    inquiry->facts.at_start = cg_starts_cuda(call->hook->role);
    inquiry->facts.shape = call->shape;
}

cg_inquiry *cg_begin_inquiry(const cg_call *call, int code, cg_trace *earlier) {
    cg_inquiry *inquiry = calloc(1, sizeof *inquiry);
    if (!inquiry || !(inquiry->finding = cg_finding_new())) {
        cg_release_trace(earlier);
        free(inquiry);
        return NULL;
    }
    inquiry->facts.code = code;
    inquiry->driver = *cg_driver_of(call);
    inquiry->driver_log = earlier ? NULL : cg_copy_driver_log(&inquiry->driver);
    inquiry->trace = earlier ? earlier : cg_trace_here(call);
    copy_from_call(call, inquiry);
    ask_driver(call, inquiry);
    return inquiry;
}

void cg_free_inquiry(cg_inquiry *inquiry) {
    if (!inquiry)
        return;
    for (size_t i = 0; i < inquiry->holders.count; i++)
        cg_release_trace(inquiry->holders.list[i].trace);
    cg_release_trace(inquiry->trace);
    cg_finding_free(inquiry->finding);
    free(inquiry->driver_log);
    free(inquiry);
}
