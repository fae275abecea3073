#include "watch/snapshot.h"

#include <stdlib.h>

#include "diagnose/errors.h"
#include "watch/faults.h"
#include "watch/kernels.h"
#include "watch/streams.h"
#include "watch/wait.h"

struct cg_snapshot {
    cg_operand operands[CG_MOST_OPERANDS];
    void *copies[CG_MOST_OPERANDS];
    size_t count;
    size_t refused_bytes; /* of an operand that was too large */
};

static void *copy_to_host(const cg_driver *driver, void *stream, const void *address,
                          size_t bytes) {
    void *copy = malloc(bytes);
    if (!copy)
        return NULL;
    int status = cg_copy_from_device(driver, stream, copy, address, bytes);
    if (status != CG_SUCCESS) {
        free(copy);
        return NULL;
    }
    /* A copy that is not seen to finish may still write, so its memory is never freed. */
    return cg_wait_for_stream(driver, stream, cg_get_settings()->wait_limit) == CG_SUCCESS ? copy
                                                                                           : NULL;
}

cg_snapshot *cg_take_snapshot(const cg_call *call) {
    size_t limit = cg_get_settings()->values_limit;
    const cg_signature *signature = limit ? cg_signature_of(call->launched) : NULL;
    if (!signature || !call->shape.known)
        return NULL;
    const cg_driver *driver = cg_driver_of(call);
    cg_stream stream = cg_stream_of(call);
    int status = stream.context
                     ? cg_wait_for_stream(driver, stream.handle, cg_get_settings()->wait_limit)
                     : CG_WAIT_IMPOSSIBLE;
    if (status == CG_ERROR_NOT_READY)
        cg_count_timeout(&call->launched->patience);
    else if (cg_is_sticky(status))
        cg_fault_surfaced(call, status, false);
    cg_snapshot *snapshot = status == CG_SUCCESS ? calloc(1, sizeof *snapshot) : NULL;
    if (!snapshot)
        return NULL;
    snapshot->count =
        cg_read_operands(signature, call->arguments, call->shape.grid, snapshot->operands);
    for (size_t i = 0; i < snapshot->count; i++) {
        size_t bytes = cg_operand_span(&snapshot->operands[i]);
        if (bytes > limit)
            snapshot->refused_bytes = bytes;
        else if (bytes)
            snapshot->copies[i] =
                copy_to_host(driver, stream.handle, snapshot->operands[i].address, bytes);
    }
    return snapshot;
}

cg_values cg_read_snapshot(const cg_snapshot *snapshot) {
    if (!snapshot)
        return (cg_values){0};
    for (size_t i = 0; i < snapshot->count; i++) {
        cg_values values = snapshot->copies[i]
                               ? cg_scan_values(&snapshot->operands[i], snapshot->copies[i])
                               : (cg_values){0};
        if (values.state == CG_VALUES_BAD)
            return values;
    }
    return (cg_values){snapshot->refused_bytes ? CG_VALUES_TOO_LARGE : CG_VALUES_UNKNOWN,
                       snapshot->refused_bytes};
}

void cg_free_snapshot(cg_snapshot *snapshot) {
    for (size_t i = 0; snapshot && i < snapshot->count; i++)
        free(snapshot->copies[i]);
    free(snapshot);
}
