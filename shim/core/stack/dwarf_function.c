#include "core/stack/dwarf_function.h"

#include "core/base/clock.h"
#include "core/stack/libdw.h"

#define VISIT_TIMEOUT CG_SECOND

/* DWARF 5 replaces GNU's extensions with these constants, which older headers lack. */
enum {
    TAG_CALL_SITE = 0x48,
    AT_CALL_RETURN_PC = 0x7d,
    AT_CALL_ORIGIN = 0x7f,
    AT_CALL_PC = 0x81,
    AT_CALL_TAIL_CALL = 0x82,
};

static Dwarf_Attribute *find_attribute(const cg_dwarf *dwarf, Dwarf_Die *entry, unsigned name,
                                       unsigned older_name, Dwarf_Attribute *attribute) {
    return dwarf->dwarf_attr(entry, name, attribute)
               ? attribute
               : dwarf->dwarf_attr(entry, older_name, attribute);
}

static cg_call_site read_call(const cg_dwarf *dwarf, Dwarf_Die *entry) {
    cg_call_site call = {0};
    Dwarf_Attribute value;
    Dwarf_Addr address = 0;
    Dwarf_Die origin;
    if (dwarf->dwarf_formaddr(find_attribute(dwarf, entry, AT_CALL_RETURN_PC, DW_AT_low_pc, &value),
                              &address) == 0)
        call.address = address - 1;
    else if (dwarf->dwarf_formaddr(dwarf->dwarf_attr(entry, AT_CALL_PC, &value), &address) == 0)
        call.address = address;
    if (dwarf->dwarf_formref_die(
            find_attribute(dwarf, entry, AT_CALL_ORIGIN, DW_AT_abstract_origin, &value), &origin))
        call.callee = cg_dwarf_name(dwarf, &origin);
    call.is_tail =
        find_attribute(dwarf, entry, AT_CALL_TAIL_CALL, DW_AT_GNU_tail_call, &value) != NULL;
    return call;
}

/* Counts the calls, and stores them if the function has room for them. */
static void list_calls(const cg_dwarf *dwarf, Dwarf_Die *parent, cg_function *function,
                       size_t capacity, size_t depth) {
    Dwarf_Die child;
    if (depth == CG_MAX_DWARF_DEPTH || dwarf->dwarf_child(parent, &child) != 0)
        return;
    do {
        int tag = dwarf->dwarf_tag(&child);
        if (tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block)
            list_calls(dwarf, &child, function, capacity, depth + 1);
        else if ((tag == TAG_CALL_SITE || tag == DW_TAG_GNU_call_site) &&
                 function->call_count++ < capacity)
            function->calls[function->call_count - 1] = read_call(dwarf, &child);
    } while (dwarf->dwarf_siblingof(&child, &child) == 0);
}

static cg_function read_function(const cg_dwarf *dwarf, cg_arena *arena, Dwarf_Die *entry) {
    enum { MAX_RANGES = 8 }; /* gcc makes a hot part and a cold one */
    cg_function function = {0};
    list_calls(dwarf, entry, &function, 0, 0);
    size_t count = function.call_count;
    function = (cg_function){.name = cg_dwarf_name(dwarf, entry)};
    if (count == 0 || !(function.calls = cg_arena_alloc(arena, count * sizeof(cg_call_site))) ||
        !(function.ranges = cg_arena_alloc(arena, MAX_RANGES * sizeof(cg_range))))
        return function;
    list_calls(dwarf, entry, &function, count, 0);
    function.call_count = function.call_count < count ? function.call_count : count;
    Dwarf_Addr base;
    Dwarf_Addr start;
    Dwarf_Addr end;
    for (ptrdiff_t at = 0; function.range_count < MAX_RANGES &&
                           (at = dwarf->dwarf_ranges(entry, at, &base, &start, &end)) > 0;)
        function.ranges[function.range_count++] = (cg_range){start, end};
    return function;
}

cg_function cg_dwarf_function(cg_dwarf *dwarf, cg_arena *arena, uint64_t address) {
    return cg_dwarf_seek(dwarf, address) && dwarf->has_function
               ? read_function(dwarf, arena, &dwarf->function)
               : (cg_function){0};
}

static void visit_children(const cg_dwarf *dwarf, Dwarf_Die *parent,
                           void (*visit)(const cg_function *, void *), void *context,
                           size_t depth) {
    Dwarf_Die child;
    if (depth == CG_MAX_DWARF_DEPTH || dwarf->dwarf_child(parent, &child) != 0)
        return;
    do {
        int tag = dwarf->dwarf_tag(&child);
        if (tag == DW_TAG_subprogram) {
            cg_arena scratch = {0};
            cg_function function = read_function(dwarf, &scratch, &child);
            /* When the linker drops a duplicate of an inline function, its entry has address 0. */
            if (function.range_count && function.ranges[0].start)
                visit(&function, context);
            cg_arena_free(&scratch);
        }
        if (cg_dwarf_may_hold_code(tag))
            visit_children(dwarf, &child, visit, context, depth + 1);
    } while (dwarf->dwarf_siblingof(&child, &child) == 0);
}

bool cg_dwarf_visit_functions(cg_dwarf *dwarf, void (*visit)(const cg_function *, void *),
                              void *context) {
    uint64_t start = cg_now();
    size_t header;
    Dwarf_Off next;
    Dwarf_Die unit;
    for (Dwarf_Off at = 0;
         dwarf->dwarf_nextcu(dwarf->debug, at, &next, &header, NULL, NULL, NULL) == 0; at = next) {
        if (cg_now() - start > VISIT_TIMEOUT)
            return false;
        if (dwarf->dwarf_offdie(dwarf->debug, at + header, &unit))
            visit_children(dwarf, &unit, visit, context, 0);
    }
    return true;
}

cg_line_row *cg_dwarf_rows(cg_dwarf *dwarf, cg_arena *arena, uint64_t address, const char *file,
                           size_t *count) {
    Dwarf_Lines *lines;
    size_t total;
    *count = 0;
    if (!cg_dwarf_seek(dwarf, address) ||
        dwarf->dwarf_getsrclines(&dwarf->unit, &lines, &total) != 0)
        return NULL;
    cg_line_row *rows = cg_arena_alloc(arena, total * sizeof *rows);
    const char *last_name = NULL;
    bool is_in_file = false;
    for (size_t i = 0; rows && i < total; i++) {
        Dwarf_Line *line = dwarf->dwarf_onesrcline(lines, i);
        const char *name = dwarf->dwarf_linesrc(line, NULL, NULL);
        if (name != last_name)
            is_in_file = cg_equal(cg_base_name(name), cg_base_name(file)) &&
                         cg_equal(cg_dwarf_path(dwarf, arena, name), file);
        last_name = name;
        cg_line_row *row = &rows[*count];
        *count += is_in_file && dwarf->dwarf_lineaddr(line, &row->address) == 0 &&
                  dwarf->dwarf_lineno(line, &row->line) == 0 &&
                  dwarf->dwarf_linebeginstatement(line, &row->starts_statement) == 0;
    }
    return rows;
}

const cg_call_site *cg_call_in(const cg_function *function, cg_range instruction) {
    for (size_t i = 0; i < function->call_count; i++)
        if (function->calls[i].address >= instruction.start &&
            function->calls[i].address < instruction.end)
            return &function->calls[i];
    return NULL;
}
