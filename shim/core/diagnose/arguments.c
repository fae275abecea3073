#include "core/diagnose/arguments.h"

#include <inttypes.h>
#include <math.h>

#include "core/diagnose/pointer_text.h"
#include "core/report/names.h"

#define MAX_POINTER_ROWS 8
#define MAX_SCALARS_SHOWN 12
#define MAX_TYPE_SHOWN 40

cg_short_text cg_argument_name(const cg_argument *argument) {
    cg_short_text name;
    if (argument->is_member)
        snprintf(name.text, sizeof name.text, "byte %u of arg %u",
                 (unsigned)(uint16_t)argument->member_offset, (unsigned)(uint16_t)argument->index);
    else
        snprintf(name.text, sizeof name.text, "arg %u", (unsigned)argument->index);
    return name;
}

bool cg_integer_argument(const cg_argument *argument, int64_t *value) {
    cg_type_class type = argument->type_class;
    if (!argument->has_bits || argument->pointer.verdict != CG_NOT_A_POINTER ||
        (type != CG_SIGNED_TYPE && type != CG_UNSIGNED_TYPE && type != CG_UNTYPED))
        return false;
    size_t unused = 64 - 8 * argument->size;
    *value = type == CG_UNSIGNED_TYPE ? (int64_t)argument->bits
                                      : (int64_t)(argument->bits << unused) >> unused;
    return true;
}

static double real_argument(const cg_argument *argument) {
    float narrow;
    double wide;
    memcpy(&narrow, &argument->bits, sizeof narrow);
    memcpy(&wide, &argument->bits, sizeof wide);
    return argument->size == sizeof wide ? wide : cg_shortest_decimal(narrow);
}

/* The bits of an ordinary integer make a float that is tiny, or no number. */
static bool may_be_real(const cg_argument *argument) {
    if (argument->type_class != CG_UNTYPED || argument->size < sizeof(float))
        return false;
    double real = real_argument(argument);
    return isfinite(real) && (real > 1e-12 || real < -1e-12);
}

/* Its type is CG_TYPE_NULL if there is nothing to show. */
static cg_datum scalar_value(const cg_argument *argument) {
    int64_t integer;
    if (cg_integer_argument(argument, &integer))
        return argument->type_class == CG_UNSIGNED_TYPE ? cg_unsigned(argument->bits)
                                                        : cg_integer(integer);
    if (!argument->has_bits || argument->type_class == CG_CLASS_TYPE)
        return (cg_datum){CG_TYPE_NULL};
    double real = real_argument(argument);
    return isfinite(real) ? cg_real(real)
                          : cg_string(isnan(real) ? "nan"
                                      : real > 0  ? "inf"
                                                  : "-inf");
}

static void add_evidence(const cg_argument_facts *arguments, cg_finding *finding) {
    cg_arena *arena = &finding->arena;
    cg_datum *list = cg_add_evidence(finding, "arguments", CG_EMPTY_LIST);
    for (const cg_argument *one = arguments->list; one < arguments->list + arguments->count;
         one++) {
        cg_datum *entry = cg_append_datum(arena, list, NULL, CG_EMPTY_OBJECT);
        cg_append_datum(arena, entry, "index", cg_unsigned(one->index));
        cg_append_datum(arena, entry, "type", cg_string(one->type));
        if (one->is_member)
            cg_append_datum(arena, entry, "member_offset", cg_unsigned(one->member_offset));
        if (one->pointer.verdict != CG_NOT_A_POINTER)
            cg_append_pointer(arena, entry, &one->pointer);
        else if (scalar_value(one).type != CG_TYPE_NULL)
            cg_append_datum(arena, entry, "value", scalar_value(one));
    }
}

static void put_type(cg_buffer *text, const cg_argument *argument) {
    if (argument->type && strlen(argument->type) <= MAX_TYPE_SHOWN)
        cg_buffer_printf(text, "%s ", argument->type);
    else if (argument->type && !argument->is_member && argument->type_class == CG_POINTER_TYPE)
        cg_buffer_puts(text, "pointer ");
    else if (argument->type)
        cg_buffer_printf(text, "%s ", cg_plain_name(argument->type).text);
}

static void add_pointer_row(const cg_argument *argument, cg_finding *finding) {
    cg_buffer text = {0};
    put_type(&text, argument);
    if (argument->is_member)
        cg_buffer_printf(&text, "holds, at byte %zu, ", argument->member_offset);
    cg_buffer_puts(&text, cg_describe_pointer(&finding->arena, &argument->pointer));
    const char *label = cg_arena_printf(&finding->arena, "arg %zu", argument->index);
    if (label && text.data)
        cg_add_detail(finding, label, "%s", text.data);
    cg_buffer_free(&text);
}

static void add_pointer_rows(const cg_argument_facts *arguments, cg_finding *finding) {
    size_t count = 0;
    for (cg_verdict verdict = CG_POINTER_FREED; verdict != CG_NOT_A_POINTER; verdict--)
        for (size_t i = 0; i < arguments->count; i++)
            if (arguments->list[i].pointer.verdict == verdict && count++ < MAX_POINTER_ROWS)
                add_pointer_row(&arguments->list[i], finding);
    if (count > MAX_POINTER_ROWS)
        cg_add_detail(finding, "args", "%zu more pointers are in the findings file (--out DIR)",
                      count - MAX_POINTER_ROWS);
}

static void add_scalar_row(const cg_argument_facts *arguments, cg_finding *finding) {
    cg_buffer text = {0};
    size_t count = 0;
    for (const cg_argument *one = arguments->list; one < arguments->list + arguments->count;
         one++) {
        cg_datum value = scalar_value(one);
        if (one->pointer.verdict != CG_NOT_A_POINTER || value.type == CG_TYPE_NULL ||
            count++ >= MAX_SCALARS_SHOWN)
            continue;
        cg_buffer_printf(&text, "%sarg %zu is ", text.length ? "; " : "", one->index);
        put_type(&text, one);
        if (value.type == CG_TYPE_INTEGER)
            cg_buffer_printf(&text, "%" PRId64, value.integer);
        else if (one->type_class == CG_UNSIGNED_TYPE)
            cg_buffer_printf(&text, "%" PRIu64, one->bits);
        else if (value.type == CG_TYPE_REAL)
            cg_buffer_puts(&text, cg_real_text(value.real).text);
        else
            cg_buffer_puts(&text, value.string);
        if (may_be_real(one))
            cg_buffer_printf(&text, " (or %s, if it is a float)",
                             cg_real_text(real_argument(one)).text);
    }
    if (text.data)
        cg_add_detail(finding, "values", "%s%s", text.data,
                      count > MAX_SCALARS_SHOWN ? "; ..." : "");
    cg_buffer_free(&text);
}

static void add_axes(cg_finding *finding, const char *key, dim3 axes) {
    cg_datum *list = cg_add_evidence(finding, key, CG_EMPTY_LIST);
    const unsigned sizes[] = {axes.x, axes.y, axes.z};
    for (size_t i = 0; i < CG_COUNT(sizes); i++)
        cg_append_datum(&finding->arena, list, NULL, cg_integer(sizes[i]));
}

void cg_describe_arguments(const cg_argument_facts *arguments, cg_finding *finding) {
    add_evidence(arguments, finding);
    add_pointer_rows(arguments, finding);
    add_scalar_row(arguments, finding);
    dim3 grid = arguments->shape.grid;
    dim3 block = arguments->shape.block;
    add_axes(finding, "grid_size", grid);
    add_axes(finding, "block_size", block);
    cg_add_detail(finding, "launch", "grid (%u, %u, %u), block (%u, %u, %u)", grid.x, grid.y,
                  grid.z, block.x, block.y, block.z);
}
