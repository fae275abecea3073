#include "core/diagnose/pointer_text.h"

#include <inttypes.h>

#include "core/report/cells.h"
#include "core/report/fields.h"
#include "core/report/names.h"

static const char *const verdict_names[] = {
    [CG_POINTER_LIVE] = "live",           [CG_POINTER_PAST_END] = "past-end",
    [CG_POINTER_UNKNOWN] = "unknown",     [CG_POINTER_NULL] = "null",
    [CG_POINTER_OTHER_GPU] = "other-gpu", [CG_POINTER_HOST] = "host",
    [CG_POINTER_FREED] = "freed"};

static const char *const kind_words[] = {[CG_DEVICE_BLOCK] = "",
                                         [CG_POOLED_BLOCK] = " from a pool",
                                         [CG_MAPPED_BLOCK] = " of mapped memory",
                                         [CG_MANAGED_BLOCK] = " of managed memory",
                                         [CG_PINNED_BLOCK] = " of pinned host memory",
                                         [CG_REGISTERED_BLOCK] = " of registered host memory",
                                         [CG_TENSOR_BLOCK] = " for a tensor"};

const char *cg_short_place(cg_arena *arena, const cg_frame *site) {
    const char *place =
        cg_is_notebook_cell(site->file)
            ? cg_arena_copy(arena, cg_cell_place(site->file, site->line).text)
        : site->file     ? cg_arena_printf(arena, "%s:%d", cg_base_name(site->file), site->line)
        : site->function ? cg_arena_copy(arena, cg_qualified_name(site->function).text)
                         : cg_base_name(site->module);
    return place ? place : "an unknown line";
}

static void put_verdict(cg_buffer *text, cg_arena *arena, const cg_pointer *pointer) {
    switch (pointer->verdict) {
    case CG_POINTER_FREED:
        cg_buffer_printf(text, "freed %sat %s", pointer->was_reset ? "by the reset " : "",
                         cg_short_place(arena, &pointer->freed_site));
        break;
    case CG_POINTER_HOST:
        cg_buffer_puts(text, pointer->is_reachable ? "host memory, which this GPU can reach"
                                                   : "host memory");
        break;
    case CG_POINTER_OTHER_GPU:
        cg_buffer_printf(text, "on GPU %d%s", pointer->gpu,
                         pointer->is_reachable ? ", which peer access may reach" : "");
        break;
    case CG_POINTER_NULL:
        cg_buffer_puts(text, pointer->address ? "null, plus an offset" : "null");
        break;
    case CG_POINTER_PAST_END:
        cg_buffer_puts(text, "just past the end of its block");
        break;
    case CG_POINTER_LIVE:
        cg_buffer_puts(text, "live");
        break;
    default:
        cg_buffer_puts(text, pointer->address ? "not in any memory that cudaguard saw allocated"
                                              : "null, if this is a pointer");
    }
}

const char *cg_describe_pointer(cg_arena *arena, const cg_pointer *pointer) {
    cg_buffer text = {0};
    cg_buffer_printf(&text, "0x%" PRIx64 ": ", pointer->address);
    put_verdict(&text, arena, pointer);
    if (pointer->kind != CG_NO_BLOCK) {
        cg_buffer_puts(&text, "; ");
        if (pointer->offset && pointer->offset < pointer->bytes)
            cg_buffer_printf(&text, "at byte %zu of ", pointer->offset);
        cg_buffer_printf(&text, "%s%s", cg_size(pointer->bytes).text,
                         pointer->is_segment ? " that a caching allocator holds"
                                             : kind_words[pointer->kind]);
    }
    if (cg_frame_is_known(&pointer->allocated_site))
        cg_buffer_printf(&text, ", allocated at %s",
                         cg_short_place(arena, &pointer->allocated_site));
    const char *copy = cg_arena_copy(arena, text.data);
    cg_buffer_free(&text);
    return copy ? copy : "";
}

void cg_append_pointer(cg_arena *arena, cg_datum *object, const cg_pointer *pointer) {
    cg_append_datum(arena, object, "value",
                    cg_string(cg_arena_printf(arena, "0x%" PRIx64, pointer->address)));
    cg_append_datum(arena, object, "verdict", cg_string(verdict_names[pointer->verdict]));
    if (pointer->kind == CG_NO_BLOCK)
        return;
    cg_append_datum(arena, object, "bytes", cg_unsigned(pointer->bytes));
    cg_append_datum(arena, object, "offset", cg_unsigned(pointer->offset));
    if (pointer->gpu >= 0)
        cg_append_datum(arena, object, "gpu", cg_integer(pointer->gpu));
    cg_append_frame(arena, object, "allocated_site", &pointer->allocated_site);
    cg_append_frame(arena, object, "freed_site", &pointer->freed_site);
}
