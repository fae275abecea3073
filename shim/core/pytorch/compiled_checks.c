#include "core/pytorch/compiled_checks.h"

#include <stdlib.h>

#include "core/pytorch/assertions.h"
#include "core/pytorch/compiled.h"
#include "core/stack/source.h"

#define MAX_LINES_TO_SIGNATURE 12
#define MAX_STEPS 8

static const char *const indexing_ops[] = {"embedding", "gather",  "index",
                                           "nll_loss",  "scatter", NULL};

/* One kernel of a generated file. */
typedef struct {
    cg_arena *arena;
    cg_source source;
    int first_line;
    const char *signature; /* "'in_ptr0': '*i64', 'xnumel': 'i32', ...}" */
} kernel_source;

typedef struct {
    char text[32];
} word;

bool cg_may_check_indices(const char *kernel) {
    return cg_is_compiled_kernel(kernel) && cg_any(cg_contains, kernel, indexing_ops);
}

static const char *code_at(const kernel_source *kernel, int line) {
    const char *text = cg_line_of(&kernel->source, line);
    return text + strspn(text, " ");
}

/* What was last assigned to the variable before the line, or "". */
static const char *value_of(const kernel_source *kernel, const char *name, int line) {
    while (--line > kernel->first_line) {
        const char *code = code_at(kernel, line);
        if (cg_starts_with(code, name) && cg_starts_with(code + strlen(name), " = "))
            return code + strlen(name) + strlen(" = ");
    }
    return "";
}

/* Matches the whole text. In the pattern, each @ stands for a name or an integer, and a last *
 * for anything. */
static bool matches(const char *text, const char *pattern, word *words) {
    for (; *pattern && !cg_equal(pattern, "*"); pattern++) {
        if (!*text)
            return false;
        size_t length = strspn(text, "-_0123456789abcdefghijklmnopqrstuvwxyz");
        if (*pattern == '@' ? length == 0 || length >= sizeof words->text : *text != *pattern)
            return false;
        if (*pattern == '@')
            snprintf((words++)->text, sizeof words->text, "%.*s", (int)length, text);
        text += *pattern == '@' ? length : 1;
    }
    return *pattern || !*text;
}

static bool read_integer(const char *text, int64_t *value) {
    char *end;
    *value = strtoll(text, &end, 10);
    return end != text && !*end;
}

static bool read_constant(const kernel_source *kernel, const char *name, int line, int64_t *value) {
    const char *text = value_of(kernel, name, line);
    const char *after_shape = cg_starts_with(text, "tl.full([") ? strstr(text, "], ") : NULL;
    word number;
    return after_shape && matches(after_shape, "], @, *", &number) &&
           read_integer(number.text, value);
}

/* Constants are not passed. Returns -1 unless the parameter has this type. */
static int position_of(const kernel_source *kernel, const char *name, const char *type) {
    int position = 0;
    for (const char *at = kernel->signature; *at == '\''; at += strspn(at, ", ")) {
        size_t length = strcspn(at, ",}");
        const char *entry = cg_arena_copy_part(kernel->arena, at, length);
        if (cg_equal(entry, cg_arena_printf(kernel->arena, "'%s': '%s'", name, type)))
            return position;
        position += !cg_ends_with(entry, "'constexpr'");
        at += length;
    }
    return -1;
}

/* The offset runs from 0 to a size that its definition shows. */
static bool read_extent(const kernel_source *kernel, const char *offset, int line,
                        struct cg_compiled_check *check) {
    const char *text = value_of(kernel, offset, line);
    int64_t *size = &check->operand.sizes[0];
    word parts[3];
    check->numel = -1;
    check->divisor = 1;
    if (matches(text, "(@ % @)", parts))
        return read_integer(parts[1].text, size);
    if (matches(text, "((@ // @) % @)", parts))
        return read_integer(parts[2].text, size);
    bool is_divided =
        matches(text, "@ // @", parts) && read_integer(parts[1].text, &check->divisor);
    if ((!is_divided && !matches(text, "@", parts)) || check->divisor <= 0 ||
        !cg_ends_with(parts[0].text, "index"))
        return false;
    const char *numel = cg_arena_printf(
        kernel->arena, "%.*snumel", (int)(strlen(parts[0].text) - strlen("index")), parts[0].text);
    if (numel && read_integer(value_of(kernel, numel, line), size)) {
        *size /= check->divisor;
        return true;
    }
    check->numel = numel ? position_of(kernel, numel, "i32") : -1;
    return check->numel >= 0;
}

/* Follows one tl.where back to the index. It either wraps a negative one, or zeroes an ignored
 * label. */
static bool undo_choice(const kernel_source *kernel, const word choice[3], int line, word *name,
                        cg_operand *operand) {
    const char *condition = value_of(kernel, choice[0].text, line);
    word sides[2];
    if (matches(condition, "@ < 0", sides) && cg_equal(sides[0].text, choice[2].text)) {
        operand->may_be_negative = true;
    } else if (matches(condition, "@ != @", sides) && cg_equal(sides[0].text, choice[1].text) &&
               read_constant(kernel, sides[1].text, line, &operand->ignored)) {
        operand->has_ignored = true;
    } else {
        return false;
    }
    *name = sides[0];
    return true;
}

static bool trace_index(const kernel_source *kernel, word name, int line,
                        struct cg_compiled_check *check) {
    for (int step = 0; step < MAX_STEPS; step++) {
        const char *text = value_of(kernel, name.text, line);
        word parts[3];
        if (matches(text, "@.to(tl.int64)", parts)) {
            name = parts[0];
        } else if (matches(text, "tl.where(@, @, @)", parts)) {
            if (!undo_choice(kernel, parts, line, &name, &check->operand))
                return false;
        } else if (matches(text, "tl.load(@ + (@), *", parts) && !cg_contains(text, "tmp")) {
            int wide = position_of(kernel, parts[0].text, "*i64");
            check->pointer = wide >= 0 ? wide : position_of(kernel, parts[0].text, "*i32");
            check->operand.element = wide >= 0 ? CG_INT64 : CG_INT32;
            return check->pointer >= 0 && read_extent(kernel, parts[1].text, line, check);
        } else {
            return false;
        }
    }
    return false;
}

static bool read_check(const kernel_source *kernel, int line, struct cg_compiled_check *check) {
    const char *code = code_at(kernel, line);
    const char *message = cg_starts_with(code, "tl.device_assert(") ? strstr(code, ", \"") : NULL;
    const char *mask = message ? strstr(code, " | ~") : NULL;
    word parts[2];
    *check = (struct cg_compiled_check){{CG_INDICES, "index", .dims = 1, .strides = {1}}};
    /* A mask that was computed leaves some of the values unchecked. */
    return message && (!mask || strstr(mask, "tmp") > message) &&
           matches(message, ", \"index out of bounds: 0 <= @ < @\")", parts) &&
           read_integer(parts[1].text, &check->operand.limit) &&
           trace_index(kernel, parts[0], line, check);
}

static bool find_kernel(kernel_source *kernel, const char *name) {
    static const char key[] = "'signature': {";
    const char *definition = cg_arena_printf(kernel->arena, "def %s(", name);
    for (int line = 1; definition && line <= kernel->source.count && !kernel->first_line; line++)
        if (cg_starts_with(code_at(kernel, line), definition))
            kernel->first_line = line;
    for (int back = 1; kernel->first_line && back <= MAX_LINES_TO_SIGNATURE; back++) {
        const char *found = strstr(code_at(kernel, kernel->first_line - back), key);
        if (found) {
            kernel->signature = found + strlen(key);
            return true;
        }
    }
    return false;
}

void cg_find_compiled_checks(const char *kernel, const cg_stack *python,
                             cg_compiled_checks *checks) {
    cg_arena scratch = {0};
    kernel_source generated = {&scratch};
    for (size_t i = 0; i < python->count && !generated.source.count; i++)
        if (cg_is_generated_call(&python->frames[i]))
            generated.source = cg_read_source(&scratch, python->frames[i].file);
    checks->count = 0;
    for (int line = find_kernel(&generated, kernel) ? generated.first_line + 1 : 0;
         cg_starts_with(cg_line_of(&generated.source, line), " ") &&
         checks->count < CG_MAX_OPERANDS;
         line++)
        checks->count += read_check(&generated, line, &checks->list[checks->count]);
    cg_arena_free(&scratch);
}

size_t cg_read_compiled_operands(const cg_compiled_checks *checks, void *const *arguments,
                                 cg_operand operands[CG_MAX_OPERANDS]) {
    for (size_t i = 0; arguments && i < checks->count; i++) {
        const struct cg_compiled_check *check = &checks->list[i];
        operands[i] = check->operand;
        operands[i].address = *(const void *const *)arguments[check->pointer];
        if (check->numel >= 0)
            operands[i].sizes[0] = *(const int32_t *)arguments[check->numel] / check->divisor;
    }
    return arguments ? checks->count : 0;
}
