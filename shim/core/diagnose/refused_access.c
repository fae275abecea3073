#include "core/diagnose/refused_access.h"

#include "core/diagnose/pointer_text.h"

/* One end of a copy, or the target of a fill. */
typedef struct {
    const char *name, *label;
    const cg_pointer *pointer;
    size_t bytes;
    bool must_be_on_device;
} copy_end;

static void describe_end(const copy_end *end, cg_finding *finding) {
    cg_arena *arena = &finding->arena;
    cg_add_detail(finding, end->label, "%s", cg_describe_pointer(arena, end->pointer));
    cg_append_pointer(arena, cg_add_evidence(finding, end->name, CG_EMPTY_OBJECT), end->pointer);
}

static bool is_on_device(const cg_pointer *pointer) {
    return (pointer->verdict == CG_POINTER_LIVE || pointer->verdict == CG_POINTER_OTHER_GPU) &&
           !cg_is_host_block(pointer->kind);
}

static bool explain_bad_pointer(const char *api, const copy_end *end, cg_finding *finding) {
    const cg_pointer *pointer = end->pointer;
    if (pointer->verdict == CG_POINTER_NULL) {
        cg_set_headline(finding, "%s was given a null pointer as its %s", api, end->name);
        cg_add_fix(finding, "Check that the %s was allocated, and that this succeeded.", end->name);
    } else if (pointer->verdict == CG_POINTER_FREED && !pointer->is_reachable) {
        cg_set_headline(finding, "the %s of %s had been freed", end->name, api);
        cg_add_fix(finding, "Make this call before the %s at %s, or allocate the %s again.",
                   pointer->was_reset ? "reset" : "free",
                   cg_short_place(&finding->arena, &pointer->freed_site), end->name);
    } else {
        return false;
    }
    return true;
}

static bool explain_direction(const cg_facts *facts, const copy_end *end, cg_finding *finding) {
    const cg_refused_access *copy = &facts->refused;
    if (!end->must_be_on_device || end->pointer->verdict != CG_POINTER_HOST)
        return false;
    bool is_to_device = is_on_device(&copy->target);
    if (!is_to_device && !is_on_device(&copy->source)) {
        cg_set_headline(finding, "%s needs GPU memory as its %s, but was given host memory",
                        facts->api, end->name);
        cg_add_fix(finding, "Pass the pointer that cudaMalloc gave, and not the address of the "
                            "variable that holds it.");
        return true;
    }
    cg_set_headline(finding, "%s has the wrong direction: its %s is host memory", facts->api,
                    end->name);
    cg_add_fix(finding,
               "The destination comes first. These pointers copy from the %s to the %s, so use "
               "cudaMemcpy%s, or else swap them.",
               is_to_device ? "host" : "GPU", is_to_device ? "GPU" : "host",
               is_to_device ? "HostToDevice" : "DeviceToHost");
    return true;
}

static bool explain_size(const char *api, const copy_end *end, cg_finding *finding) {
    const cg_pointer *pointer = end->pointer;
    size_t room = cg_room_after(pointer);
    if (pointer->kind == CG_NO_BLOCK || end->bytes <= room)
        return false;
    cg_set_headline(finding, "%s needs %zu bytes, but its %s has only %zu%s", api, end->bytes,
                    end->name, room, pointer->offset ? " left" : "");
    cg_add_count(finding, "requested", end->bytes);
    if (cg_frame_is_known(&pointer->allocated_site))
        cg_add_fix(finding,
                   "Use a smaller size here, or allocate more at %s. Both count bytes, "
                   "not elements.",
                   cg_short_place(&finding->arena, &pointer->allocated_site));
    else
        cg_add_fix(finding, "Use a smaller size here, or allocate more. Both count bytes.");
    return true;
}

static void explain_copy(const cg_facts *facts, cg_finding *finding) {
    const cg_refused_access *copy = &facts->refused;
    cg_access_kind kind = copy->kind;
    const copy_end ends[] = {
        {"destination", "to", &copy->target, copy->target_bytes,
         kind == CG_COPY_HOST_TO_DEVICE || kind == CG_COPY_DEVICE_TO_DEVICE || kind == CG_FILL},
        {"source", "from", &copy->source, copy->source_bytes,
         kind == CG_COPY_DEVICE_TO_HOST || kind == CG_COPY_DEVICE_TO_DEVICE}};
    size_t count = kind == CG_UNKNOWN_ACCESS ? 0 : cg_has_source(kind) ? 2 : 1;
    for (size_t i = 0; i < count; i++)
        describe_end(&ends[i], finding);
    if (facts->code == cudaErrorInvalidPitchValue) {
        cg_add_fix(finding, "Each pitch counts bytes, and must be at least the width in bytes.");
        return;
    }
    if (facts->code == cudaErrorInvalidSymbol) {
        cg_add_fix(finding, "Pass the __device__ or __constant__ variable itself, not its address "
                            "or its name as a string.");
        return;
    }
    for (size_t i = 0; i < count; i++)
        if (explain_bad_pointer(facts->api, &ends[i], finding))
            return;
    for (size_t i = 0; i < count; i++)
        if (explain_direction(facts, &ends[i], finding))
            return;
    for (size_t i = 0; i < count; i++)
        if (explain_size(facts->api, &ends[i], finding))
            return;
}

static cg_access_kind free_for(cg_block_kind kind) {
    return kind == CG_PINNED_BLOCK       ? CG_FREE_PINNED
           : kind == CG_REGISTERED_BLOCK ? CG_UNREGISTER
                                         : CG_FREE_DEVICE;
}

static bool is_part_of_cache(const cg_pointer *pointer) {
    return pointer->kind == CG_TENSOR_BLOCK || (pointer->is_segment && pointer->offset);
}

bool cg_is_mistaken_free(const cg_refused_access *refused) {
    const cg_pointer *pointer = &refused->target;
    if (!refused->is_free || pointer->was_reset || refused->kind == CG_UNREGISTER)
        return false;
    return pointer->verdict == CG_POINTER_FREED ||
           (pointer->verdict == CG_POINTER_HOST && refused->kind == CG_FREE_DEVICE) ||
           (pointer->kind != CG_NO_BLOCK &&
            (pointer->offset || free_for(pointer->kind) != refused->kind));
}

static void explain_free(const cg_facts *facts, cg_finding *finding) {
    static const char *const calls[] = {[CG_FREE_DEVICE] = "cudaFree",
                                        [CG_FREE_PINNED] = "cudaFreeHost",
                                        [CG_UNREGISTER] = "cudaHostUnregister"};
    const cg_pointer *pointer = &facts->refused.target;
    describe_end(&(copy_end){"pointer", "pointer", pointer}, finding);
    const char *first = cg_short_place(&finding->arena, &pointer->freed_site);
    if (is_part_of_cache(pointer)) {
        cg_set_headline(finding, "%s was given memory that belongs to a caching allocator",
                        facts->api);
        cg_add_fix(finding, "Remove this call. The library that owns the memory frees it.");
    } else if (pointer->was_reset) {
        cg_set_headline(finding, "%s was given memory that a reset had freed", facts->api);
        cg_add_fix(finding, "Free it before the reset at %s, or not at all.", first);
    } else if (pointer->verdict == CG_POINTER_FREED) {
        cg_set_headline(finding, "%s was given memory that was already freed at %s", facts->api,
                        first);
        cg_add_fix(finding, "Remove one of the two frees. If a destructor makes them, look for a "
                            "copy of the object: both copies own the pointer.");
    } else if (pointer->kind != CG_NO_BLOCK && pointer->offset) {
        cg_set_headline(finding, "%s was given a pointer %zu bytes into a block, not its start",
                        facts->api, pointer->offset);
        cg_add_fix(finding, "Keep the pointer that the allocation at %s gave, and free that one.",
                   cg_short_place(&finding->arena, &pointer->allocated_site));
    } else if (pointer->kind != CG_NO_BLOCK && free_for(pointer->kind) != facts->refused.kind) {
        cg_set_headline(finding, "%s cannot free this kind of memory", facts->api);
        cg_add_fix(finding, "Use %s for it.", calls[free_for(pointer->kind)]);
    } else if (pointer->verdict == CG_POINTER_HOST && facts->refused.kind != CG_UNREGISTER) {
        cg_set_headline(finding, "%s was given host memory that CUDA did not allocate", facts->api);
        cg_add_fix(finding, "Pass the pointer itself, not its address. Memory from malloc or new "
                            "needs free or delete.");
    }
}

void cg_diagnose_refused_access(const cg_facts *facts, cg_finding *finding) {
    finding->cause = facts->refused.is_copy ? CG_CAUSE_MEMORY_BAD_COPY : CG_CAUSE_MEMORY_BAD_FREE;
    if (facts->refused.is_copy)
        explain_copy(facts, finding);
    else
        explain_free(facts, finding);
}
