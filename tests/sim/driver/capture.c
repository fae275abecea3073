/* Stream capture, with CUDA's rules on what spoils it. */
#include "driver/sim.h"

static _Thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
static int captures_in_progress;

static CUresult spoil(capture *spoiled, CUresult status) {
    spoiled->spoiled = true;
    return status;
}

CUresult sim_check_unsafe_call(void) {
    if (thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED || !captures_in_progress)
        return CUDA_SUCCESS;
    for (CUstream stream = sim_streams; stream; stream = stream->next) {
        capture *open = stream->capture;
        if (open &&
            (pthread_equal(open->thread, pthread_self())
                 ? open->mode != CU_STREAM_CAPTURE_MODE_RELAXED
                 : open->mode == CU_STREAM_CAPTURE_MODE_GLOBAL && thread_mode == open->mode))
            return spoil(open, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    }
    return CUDA_SUCCESS;
}

/* The capture that a use of the legacy stream would join. */
static capture *implied_capture(CUstream stream) {
    if (!captures_in_progress || stream != stream->context->legacy)
        return NULL;
    for (CUstream other = sim_streams; other; other = other->next)
        if (other->capture && other->blocking && other->context == stream->context)
            return other->capture;
    return NULL;
}

CUresult sim_check_stream_use(CUstream stream, bool waits) {
    if (implied_capture(stream))
        return spoil(implied_capture(stream), CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    if (stream->capture && waits)
        return spoil(stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    if (stream->capture && stream->capture->spoiled)
        return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    if (waits && captures_in_progress && !sim_setting_is("SIMGPU_WAIT_DURING_CAPTURE", "allowed"))
        return sim_check_unsafe_call();
    return CUDA_SUCCESS;
}

CUresult sim_check_context_wait(CUcontext context) {
    for (CUstream stream = sim_streams; stream; stream = stream->next)
        if (stream->capture && stream->context == context)
            return spoil(stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    return CUDA_SUCCESS;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
    CUstreamCaptureMode before = thread_mode;
    thread_mode = *mode;
    *mode = before;
    return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture_v2(CUstream handle, CUstreamCaptureMode mode) {
    static uint64_t ids;
    ENTER();
    CUstream stream = sim_stream(handle);
    if (stream->capture || stream == stream->context->legacy)
        return stream->capture ? CUDA_ERROR_ILLEGAL_STATE : CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    stream->capture = sim_allocate(sizeof(capture));
    *stream->capture = (capture){sim_new_graph(false), stream, mode, pthread_self(), ++ids};
    captures_in_progress++;
    return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream handle, CUgraph *graph) {
    ENTER();
    capture *ended = sim_stream(handle)->capture;
    if (!ended || ended->origin != sim_stream(handle))
        return ended ? CUDA_ERROR_STREAM_CAPTURE_UNMATCHED : CUDA_ERROR_ILLEGAL_STATE;
    for (CUstream stream = sim_streams; stream; stream = stream->next)
        if (stream->capture == ended)
            stream->capture = NULL;
    captures_in_progress--;
    *graph = ended->spoiled ? NULL : ended->graph;
    return ended->spoiled ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS;
}

CUresult cuStreamGetCaptureInfo_v2(CUstream handle, CUstreamCaptureStatus *status, cuuint64_t *id,
                                   CUgraph *graph, const CUgraphNode **after, size_t *count) {
    LOCKED();
    TRY(sim_current ? sim_answerable() : CUDA_ERROR_INVALID_CONTEXT);
    if (implied_capture(sim_stream(handle)))
        return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
    const capture *open = sim_stream(handle)->capture;
    *status = !open           ? CU_STREAM_CAPTURE_STATUS_NONE
              : open->spoiled ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                              : CU_STREAM_CAPTURE_STATUS_ACTIVE;
    if (open && id)
        *id = open->id;
    if (open && graph)
        *graph = open->graph;
    if (after)
        *after = NULL;
    if (count)
        *count = 0;
    return CUDA_SUCCESS;
}

CUresult cuStreamGetCaptureInfo(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id) {
    return cuStreamGetCaptureInfo_v2(stream, status, id, NULL, NULL, NULL);
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status) {
    return cuStreamGetCaptureInfo(stream, status, NULL);
}
