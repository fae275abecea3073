#include "core/probe/stream_poll.h"

#include "core/base/clock.h"

#define SPIN_TIME (500 * CG_MICROSECOND)
#define MAX_SLEEP CG_MILLISECOND

enum { CAPTURE_IS_STARTING = -3 };

cg_gate cg_capture_gate;

static bool is_capturing(const cg_driver *driver, void *stream) {
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    int status = driver->cuStreamIsCapturing ? driver->cuStreamIsCapturing(stream, &capture) : 0;
    return status == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT ||
           (status == CUDA_SUCCESS && capture != CU_STREAM_CAPTURE_STATUS_NONE);
}

static int poll_once(const cg_driver *driver, void *stream) {
    if (!cg_gate_try_enter(&cg_capture_gate))
        return CAPTURE_IS_STARTING;
    int status =
        is_capturing(driver, stream) ? CG_WAIT_CAPTURING : (int)driver->cuStreamQuery(stream);
    cg_gate_leave(&cg_capture_gate);
    return status;
}

int cg_wait_for_stream(const cg_driver *driver, void *stream, uint64_t limit) {
    if (!driver->cuStreamQuery || !driver->cuStreamIsCapturing)
        return CG_WAIT_IMPOSSIBLE;
    CUstreamCaptureMode mode = cg_relax_capture_mode(driver);
    uint64_t start = 0;
    int status;
    while ((status = poll_once(driver, stream)) == CUDA_ERROR_NOT_READY ||
           status == CAPTURE_IS_STARTING) {
        uint64_t now = cg_now();
        start = start ? start : now;
        uint64_t waited = now - start;
        if (waited >= limit)
            break;
        /* Sleeping for a small share of the time so far adds little to any kernel. */
        if (waited > SPIN_TIME)
            cg_sleep(waited / 32 < MAX_SLEEP ? waited / 32 : MAX_SLEEP);
    }
    cg_restore_capture_mode(driver, mode);
    return status == CAPTURE_IS_STARTING ? CUDA_ERROR_NOT_READY : status;
}

int cg_copy_from_device(const cg_driver *driver, void *stream, void *to, const void *from,
                        size_t size) {
    if (!driver->cuMemcpyDtoHAsync_v2 || !cg_gate_try_enter(&cg_capture_gate))
        return CG_WAIT_IMPOSSIBLE;
    CUstreamCaptureMode mode = cg_relax_capture_mode(driver);
    int status = is_capturing(driver, stream)
                     ? CG_WAIT_CAPTURING
                     : (int)driver->cuMemcpyDtoHAsync_v2(to, (CUdeviceptr)from, size, stream);
    cg_restore_capture_mode(driver, mode);
    cg_gate_leave(&cg_capture_gate);
    return status;
}
