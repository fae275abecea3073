#include "dumps/device_stack.h"

#include <sys/stat.h>

#include "core/stack/demangle.h"
#include "core/stack/source.h"
#include "dumps/line_table.h"

#define MAX_FRAMES 128
#define IS_KERNEL 0x10 /* in a symbol's st_other */

static const char *const toolkit_sources[] = {"/bin/../include/",  "/bin/../targets/",
                                              "-linux/include/",   "/usr/include/",
                                              "/triton/language/", NULL};

typedef struct {
    cg_elf cubin;
    const char *name, *kernel; /* the first is NULL if no function has the address */
    uint64_t start;
} function;

typedef struct {
    cg_arena *arena;
    const cg_dump *dump;
    cg_device_stack found;
    uint64_t file_sizes[MAX_FRAMES];
} stack_walk;

/* A function that is not inlined may lie inside the symbol of its kernel, so the smallest wins. */
static void search_symbols(uint64_t address, function *found) {
    cg_bytes symbols = cg_elf_named_content(&found->cubin, ".symtab");
    cg_bytes names = cg_elf_named_content(&found->cubin, ".strtab");
    uint64_t smallest = UINT64_MAX;
    for (size_t i = 0; i < symbols.size / sizeof(Elf64_Sym); i++) {
        Elf64_Sym symbol;
        memcpy(&symbol, symbols.data + i * sizeof symbol, sizeof symbol);
        if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF ||
            address - symbol.st_value >= symbol.st_size)
            continue;
        if (symbol.st_other & IS_KERNEL)
            found->kernel = cg_elf_string(names, symbol.st_name);
        if (symbol.st_size < smallest) {
            smallest = symbol.st_size;
            found->name = cg_elf_string(names, symbol.st_name);
            found->start = symbol.st_value;
        }
    }
}

static function function_at(const cg_dump *dump, uint64_t address) {
    /* A function that was never loaded is still at 0, where a call through a null pointer lands. */
    const uint64_t lowest_code = 1 << 20;
    function found = {0};
    for (size_t index = 0; address >= lowest_code && cg_next_cubin(dump, &index, &found.cubin);) {
        search_symbols(address, &found);
        if (found.name)
            return found;
    }
    return (function){0};
}

/* The compiler names its copies of a function "$KERNEL$FUNCTION" or "FUNCTION$NUMBER". */
static const char *readable_name(cg_arena *arena, const char *symbol) {
    const char *second = cg_starts_with(symbol, "$") ? strchr(symbol + 1, '$') : NULL;
    const char *name = second ? second + 1 : symbol;
    if (cg_starts_with(name, "_Z"))
        name = cg_arena_copy_part(arena, name, strcspn(name, "$"));
    return cg_demangle(arena, name);
}

static void add_frame(stack_walk *walk, cg_frame frame, uint64_t file_size) {
    cg_stack *stack = &walk->found.stack;
    if (!stack->frames || stack->count == MAX_FRAMES)
        return;
    walk->file_sizes[stack->count] = file_size;
    stack->frames[stack->count++] = frame;
}

static void add_frames(stack_walk *walk, const function *in, uint64_t address, bool is_return) {
    cg_frame own = {.function = readable_name(walk->arena, in->name),
                    .offset = address - in->start};
    cg_inlined_lines lines;
    walk->found.lines_are_corrupt |= !cg_find_lines(&in->cubin, address - is_return, &lines);
    if (lines.count == 0)
        add_frame(walk, own, 0);
    for (size_t i = 0; i < lines.count; i++) {
        const cg_source_place *place = &lines.places[i];
        cg_frame frame = own;
        if (i + 1 < lines.count || place->function)
            frame = (cg_frame){.function = readable_name(walk->arena, place->function)};
        frame.file = cg_arena_printf(walk->arena, "%s%s%s", place->folder ? place->folder : "",
                                     place->folder ? "/" : "", place->file);
        frame.line = place->line;
        add_frame(walk, frame, place->file_size);
    }
}

static bool is_toolkit_code(const cg_frame *frame) {
    return frame->file ? cg_any(cg_contains, frame->file, toolkit_sources)
                       : cg_starts_with(frame->function, "__");
}

static void choose_site(stack_walk *walk) {
    cg_device_stack *found = &walk->found;
    if (found->stack.count == 0)
        return;
    size_t chosen = 0;
    for (size_t i = found->stack.count; i-- > 0;)
        if (!is_toolkit_code(&found->stack.frames[i]))
            chosen = i;
    found->site = found->stack.frames[chosen];
    struct stat status;
    found->source_has_changed = walk->file_sizes[chosen] && found->site.file &&
                                stat(found->site.file, &status) == 0 &&
                                (uint64_t)status.st_size != walk->file_sizes[chosen];
    if (!found->source_has_changed)
        found->site.source = cg_source_line(walk->arena, found->site.file, found->site.line);
}

cg_device_stack cg_read_device_stack(cg_arena *arena, const cg_dump *dump) {
    stack_walk walk = {arena, dump,
                       .found.stack.frames = cg_arena_alloc(arena, MAX_FRAMES * sizeof(cg_frame))};
    const char *kernel = function_at(dump, dump->kernel_address).kernel;
    cg_load_demangler();
    for (size_t i = 0; i <= dump->return_count; i++) {
        uint64_t address = i ? dump->returns[i - 1] : dump->address;
        /* A return address is that of the instruction after the call. */
        function in = function_at(dump, address - (i > 0));
        if (in.name)
            add_frames(&walk, &in, address, i > 0);
        else if (i == 0)
            walk.found.address_is_unknown = true;
        kernel = kernel ? kernel : in.kernel;
    }
    walk.found.kernel = cg_demangle(arena, kernel);
    choose_site(&walk);
    return walk.found;
}
