/* Work that holds up a stream until the host acts: host functions and value waits. */
#include "driver/sim.h"

typedef struct {
    CUhostFn function;
    CUstreamCallback callback;
    CUstream stream;
    void *data;
    _Atomic bool has_returned;
} host_call;

static void *call_on_host(void *argument) {
    host_call *call = argument;
    if (call->function)
        call->function(call->data);
    else
        call->callback(call->stream, CUDA_SUCCESS, call->data);
    call->has_returned = true;
    return NULL;
}

/* It runs on a thread of the driver's, where it may block. */
static int run_host_call(work *item) {
    pthread_t thread;
    if (!item->to) {
        item->to = memcpy(sim_allocate(sizeof(host_call)), item->extra, sizeof(host_call));
        if (pthread_create(&thread, NULL, call_on_host, item->to) != 0)
            sim_misuse("out of host threads");
        pthread_detach(thread);
    }
    if (!((host_call *)item->to)->has_returned)
        return WORK_PENDING;
    free(item->to);
    return WORK_DONE;
}

static CUresult queue_host_call(CUstream stream, const host_call *call) {
    ENTER();
    work *item = sim_new_work(run_host_call, sizeof *call);
    memcpy(item->extra, call, sizeof *call);
    return sim_submit(sim_stream(stream), item);
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void *data) {
    return queue_host_call(stream, &(host_call){.function = function, .data = data});
}

CUresult cuStreamAddCallback(CUstream stream, CUstreamCallback callback, void *data,
                             unsigned flags) {
    (void)flags;
    return queue_host_call(stream, &(host_call){NULL, callback, stream, data});
}

static int run_value_wait(work *item) {
    uint64_t value = item->size == sizeof(uint32_t)
                         ? __atomic_load_n((const uint32_t *)item->from, __ATOMIC_RELAXED)
                         : __atomic_load_n((const uint64_t *)item->from, __ATOMIC_RELAXED);
    return value >= (uint64_t)item->values[0] ? WORK_DONE : WORK_PENDING;
}

static CUresult queue_value_wait(CUstream stream, CUdeviceptr address, size_t size, uint64_t value,
                                 unsigned flags) {
    ENTER();
    if (flags != CU_STREAM_WAIT_VALUE_GEQ)
        sim_misuse("this kind of value wait is not modelled");
    work *item = sim_new_work(run_value_wait, 0);
    item->from = (const void *)address;
    item->size = size;
    item->values[0] = (int64_t)value;
    return sim_submit(sim_stream(stream), item);
}

CUresult cuStreamWaitValue32_v2(CUstream stream, CUdeviceptr address, cuuint32_t value,
                                unsigned flags) {
    return queue_value_wait(stream, address, sizeof value, value, flags);
}

CUresult cuStreamWaitValue64_v2(CUstream stream, CUdeviceptr address, cuuint64_t value,
                                unsigned flags) {
    return queue_value_wait(stream, address, sizeof value, value, flags);
}

CUresult cuStreamBatchMemOp_v2(CUstream stream, unsigned count, CUstreamBatchMemOpParams *list,
                               unsigned flags) {
    (void)flags;
    for (const CUstreamBatchMemOpParams *one = list; one < list + count; one++) {
        if (one->operation != CU_STREAM_MEM_OP_WAIT_VALUE_32)
            sim_misuse("this memory operation is not modelled");
        TRY(cuStreamWaitValue32_v2(stream, one->waitValue.address, one->waitValue.value,
                                   one->waitValue.flags));
    }
    return CUDA_SUCCESS;
}
