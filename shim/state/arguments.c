#include "state/arguments.h"

#include <stdlib.h>

#include "core/base/safe_read.h"
#include "core/journal/writer.h"
#include "state/kernels.h"
#include "state/layouts.h"

#define MAX_EXTRA_PAIRS 8

void cg_learn_layout(cg_call *call, const cg_call *driver_call) {
    cg_note_layout_asked(call);
    if (!driver_call)
        return;
    call->needs_layout = false;
    const void *handle = driver_call->kernel;
    cg_set_layout(call->kernel,
                  cg_layout_from_driver(cg_driver_of(call), handle, cg_kind_of_handle(handle),
                                        cg_named_layout(call->launched, false)));
}

typedef struct {
    const char *start;
    size_t size;
} packed_buffer;

static packed_buffer find_packed_buffer(void *const *extra) {
    packed_buffer buffer = {0};
    for (size_t i = 0; extra && i < MAX_EXTRA_PAIRS && extra[2 * i] != CU_LAUNCH_PARAM_END; i++) {
        if (extra[2 * i] == CU_LAUNCH_PARAM_BUFFER_POINTER)
            buffer.start = extra[2 * i + 1];
        else if (extra[2 * i] == CU_LAUNCH_PARAM_BUFFER_SIZE)
            cg_safe_read(extra[2 * i + 1], &buffer.size, sizeof buffer.size);
    }
    return buffer;
}

/* Under CUDA_LAUNCH_BLOCKING a launch may fail before the driver has checked its arguments. */
static const void *find_argument(const cg_call *call, size_t index, cg_parameter_place place) {
    const void *argument = NULL;
    if (call->arguments) {
        cg_safe_read((const void *)(call->arguments + index), (void *)&argument, sizeof argument);
        return argument;
    }
    packed_buffer buffer = find_packed_buffer(call->packed_arguments);
    bool fits = place.offset != CG_UNKNOWN_OFFSET && place.offset + place.size <= buffer.size;
    return buffer.start && fits ? buffer.start + place.offset : NULL;
}

static size_t size_with(size_t count) {
    return offsetof(cg_kept_arguments, list) + count * sizeof(struct cg_kept_argument);
}

cg_item cg_keep_arguments(const cg_call *call, bool saw_fault) {
    if (call->hook->role != CG_ROLE_LAUNCH || !call->shape.known ||
        (!saw_fault && cg_journal_is_nearly_full()))
        return 0;
    cg_item layout = cg_layout_of(call->kernel);
    layout = layout ? layout : cg_named_layout(call->launched, saw_fault);
    cg_kept_arguments *kept = layout ? calloc(1, sizeof *kept) : NULL;
    if (!kept)
        return 0;
    const cg_parameter_place *places;
    kept->moment = call->moment;
    kept->earlier_launches = call->launched ? call->launched->finished : 0;
    kept->shape = call->shape;
    kept->count = (uint32_t)cg_read_layout(layout, &places);
    for (size_t i = 0; i < kept->count; i++) {
        struct cg_kept_argument *one = &kept->list[i];
        const void *source = find_argument(call, i, places[i]);
        one->size = places[i].size;
        one->kept = one->size < CG_MAX_ARGUMENT_BYTES ? one->size : CG_MAX_ARGUMENT_BYTES;
        if (!source || !cg_safe_read(source, one->bytes, one->kept))
            one->kept = 0;
    }
    cg_item item = cg_intern(kept, size_with(kept->count));
    free(kept);
    return item;
}

cg_kept_arguments *cg_read_kept_arguments(cg_item item) {
    cg_kept_arguments *kept = item ? calloc(1, sizeof *kept) : NULL;
    if (kept) {
        memcpy(kept, cg_own_item(item), size_with(0));
        memcpy(kept, cg_own_item(item), size_with(kept->count));
    }
    return kept;
}
