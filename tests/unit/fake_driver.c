#include "fake_driver.h"

#include <stdlib.h>

#include "core/journal/backtraces.h"
#include "state/events.h"
#include "state/kernels.h"
#include "state/start.h"

_Thread_local int current_gpu;
CUresult fault_of_gpu[2];

static CUresult get_context(CUcontext *context) {
    *context = CONTEXT_OF_GPU(current_gpu);
    return CUDA_SUCCESS;
}

static CUresult set_context(CUcontext context) {
    current_gpu = context == CONTEXT_OF_GPU(1);
    return CUDA_SUCCESS;
}

static CUresult get_device(CUdevice *device) {
    *device = current_gpu;
    return CUDA_SUCCESS;
}

static CUresult count_devices(int *count) {
    *count = 2;
    return CUDA_SUCCESS;
}

static CUresult get_flags(CUstream stream, unsigned *flags) {
    *flags = (uintptr_t)stream % 2 ? CU_STREAM_NON_BLOCKING : CU_STREAM_DEFAULT;
    return CUDA_SUCCESS;
}

static CUresult is_capturing(CUstream stream, CUstreamCaptureStatus *status) {
    (void)stream;
    *status = CU_STREAM_CAPTURE_STATUS_NONE;
    return CUDA_SUCCESS;
}

static CUresult query(CUstream stream) {
    (void)stream;
    return fault_of_gpu[current_gpu];
}

int start_afresh(void **state) {
    (void)state;
    setenv("CUDAGUARD_JOURNAL", "off", true);
    cg_threads_after_fork();
    cg_kernels_after_fork();
    cg_journal_after_fork();
    cg_streams_after_fork();
    cg_events_after_fork();
    cg_start_after_fork();
    for (int gpu = 0; gpu < 2; gpu++) {
        cg_end_context(cg_primary_context(gpu));
        cg_primary_context(gpu)->fault = fault_of_gpu[gpu] = CUDA_SUCCESS;
    }
    current_gpu = 0;
    cg_thread *thread = cg_this_thread();
    thread->driver = (cg_driver){.cuCtxGetCurrent = get_context,
                                 .cuCtxSetCurrent = set_context,
                                 .cuCtxGetDevice = get_device,
                                 .cuDeviceGetCount = count_devices,
                                 .cuStreamGetFlags = get_flags,
                                 .cuStreamIsCapturing = is_capturing,
                                 .cuStreamQuery = query,
                                 .generation = cg_unload_generation};
    cg_add_thread_page(thread);
    return 0;
}

cg_call call_of(cg_role role, void *stream) {
    static cg_hook hooks[CG_ROLE_OTHER + 1];
    hooks[role] = (cg_hook){role == CG_ROLE_COPY ? "cudaMemcpyAsync" : "cudaCall", role};
    return (cg_call){.hook = &hooks[role], .thread = cg_this_thread(), .stream = stream};
}

cg_stream_record *record_of(void *stream) {
    cg_call call = call_of(CG_ROLE_OTHER, stream);
    cg_current_record(call.thread);
    return cg_track_stream(call.thread, cg_stream_of(&call));
}

uint64_t queue_work(void *stream, const char *kernel, int line) {
    cg_call call = call_of(kernel ? CG_ROLE_LAUNCH : CG_ROLE_COPY, stream);
    if (kernel)
        cg_register_kernel(kernel, kernel, NULL);
    cg_frame frame = {.file = "/job/train.py", .function = "step", .line = line};
    cg_site_item item = {.backtrace = cg_write_backtrace(&(cg_backtrace){.python = {&frame, 1}}),
                         .kernel = (uintptr_t)cg_find_kernel(kernel, NULL),
                         .is_copy = !kernel,
                         .hook = (uintptr_t)call.hook};
    cg_item site = cg_intern(&item, sizeof item);
    cg_cached_site *cached = cg_map_put(&call.thread->sites, (void *)(uintptr_t)site);
    cached->site = site;
    return cg_add_pending_launch(call.thread, record_of(stream), cached, cg_last_sequence());
}

void synchronize(void *stream) {
    cg_complete_stream(record_of(stream), cg_next_sequence());
}

bool is_pending(void *stream, uint64_t sequence) {
    return cg_is_pending(cg_marks_of(record_of(stream)), sequence);
}
