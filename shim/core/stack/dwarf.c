#include "core/stack/dwarf.h"

#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/loader/loader.h"
#include "core/loader/modules.h"
#include "core/stack/libdw.h"
#include "core/stack/symbols.h"

#define LIBDW "libdw.so.1"

static atomic_bool missing;

bool cg_dwarf_is_missing(void) {
    return missing;
}

static bool load_libdw(cg_dwarf *dwarf) {
    cg_module module;
    bool whole = cg_load_library(LIBDW, &module);
#define FIND(name) whole = whole && (dwarf->name = cg_module_symbol(&module, #name, NULL));
    CG_LIBDW_FUNCTIONS(FIND)
    missing = !whole;
    return whole;
}

/* Looks where debuggers do: by build id, then by the name that the module links to. */
static int open_separate_file(const char *path, const cg_elf *elf) {
    enum { NOTE_HEADER = 16, LONGEST_ID = 64 };
    char candidate[PATH_MAX];
    size_t size;
    int descriptor = -1;
    Elf64_Shdr section;
    if (cg_elf_find_section(elf, ".note.gnu.build-id", &section)) {
        cg_bytes note = cg_elf_content(elf, &section);
        char id[2 * LONGEST_ID + 1] = "";
        for (size_t i = 0; i + NOTE_HEADER < note.size && i < LONGEST_ID; i++)
            snprintf(id + 2 * i, 3, "%02x", note.data[i + NOTE_HEADER]);
        snprintf(candidate, sizeof candidate, "/usr/lib/debug/.build-id/%.2s/%s.debug", id, id + 2);
        descriptor = cg_open_regular(candidate, &size);
    }
    if (descriptor < 0 && cg_elf_find_section(elf, ".gnu_debuglink", &section)) {
        const char *name = cg_elf_string(cg_elf_content(elf, &section), 0);
        snprintf(candidate, sizeof candidate, "%.*s%s", (int)(cg_base_name(path) - path), path,
                 name ? name : "");
        descriptor = cg_open_regular(candidate, &size);
    }
    return descriptor;
}

cg_dwarf *cg_dwarf_open(const char *path, const cg_elf *elf) {
    Elf64_Shdr section;
    size_t size;
    int descriptor = cg_elf_find_section(elf, ".debug_info", &section)
                         ? cg_open_regular(path, &size)
                         : open_separate_file(path, elf);
    if (descriptor < 0)
        return NULL;
    cg_dwarf *dwarf = calloc(1, sizeof *dwarf);
    if (dwarf && load_libdw(dwarf))
        dwarf->debug = dwarf->dwarf_begin(descriptor, DWARF_C_READ);
    if (dwarf && dwarf->debug) {
        dwarf->descriptor = descriptor;
        return dwarf;
    }
    close(descriptor);
    free(dwarf);
    return NULL;
}

void cg_dwarf_close(cg_dwarf *dwarf) {
    if (!dwarf)
        return;
    dwarf->dwarf_end(dwarf->debug);
    close(dwarf->descriptor);
    free(dwarf);
}

static bool find_unit(const cg_dwarf *dwarf, Dwarf_Addr address, Dwarf_Die *unit) {
    if (dwarf->dwarf_addrdie(dwarf->debug, address, unit))
        return true;
    /* Clang writes no address index. */
    size_t header;
    Dwarf_Off next;
    for (Dwarf_Off at = 0;
         dwarf->dwarf_nextcu(dwarf->debug, at, &next, &header, NULL, NULL, NULL) == 0; at = next)
        if (dwarf->dwarf_offdie(dwarf->debug, at + header, unit) &&
            dwarf->dwarf_haspc(unit, address) > 0)
            return true;
    return false;
}

/* A lambda's code is listed inside a function that does not hold it, so a miss is searched too. */
static bool find_function(cg_dwarf *dwarf, Dwarf_Die *parent, Dwarf_Addr address, size_t depth) {
    Dwarf_Die child;
    if (depth == CG_MAX_DWARF_DEPTH || dwarf->dwarf_child(parent, &child) != 0)
        return false;
    do {
        int tag = dwarf->dwarf_tag(&child);
        if (tag == DW_TAG_subprogram && dwarf->dwarf_haspc(&child, address) > 0) {
            dwarf->function = child;
            return true;
        }
        if (cg_dwarf_may_hold_code(tag) && find_function(dwarf, &child, address, depth + 1))
            return true;
    } while (dwarf->dwarf_siblingof(&child, &child) == 0);
    return false;
}

bool cg_dwarf_seek(cg_dwarf *dwarf, uint64_t address) {
    if (dwarf->has_function && dwarf->dwarf_haspc(&dwarf->function, address) > 0)
        return true;
    bool has_unit = find_unit(dwarf, address, &dwarf->unit);
    dwarf->has_function = has_unit && find_function(dwarf, &dwarf->unit, address, 0);
    return has_unit;
}

typedef struct {
    Dwarf_Addr address;
    Dwarf_Die calls[CG_MAX_DWARF_DEPTH]; /* the inlined calls that hold it, outermost first */
    size_t count;
} inline_search;

static bool find_inlined_calls(const cg_dwarf *dwarf, Dwarf_Die *parent, inline_search *search,
                               size_t depth) {
    Dwarf_Die child;
    if (depth == CG_MAX_DWARF_DEPTH || dwarf->dwarf_child(parent, &child) != 0)
        return false;
    do {
        int tag = dwarf->dwarf_tag(&child);
        if (tag != DW_TAG_inlined_subroutine && tag != DW_TAG_lexical_block)
            continue;
        bool holds = dwarf->dwarf_haspc(&child, search->address) > 0;
        if (holds && tag == DW_TAG_inlined_subroutine)
            search->calls[search->count++] = child;
        if (find_inlined_calls(dwarf, &child, search, depth + 1) || holds)
            return true;
    } while (dwarf->dwarf_siblingof(&child, &child) == 0);
    return false;
}

static const char *text_of(const cg_dwarf *dwarf, Dwarf_Die *entry, unsigned name) {
    Dwarf_Attribute attribute;
    return dwarf->dwarf_formstring(dwarf->dwarf_attr_integrate(entry, name, &attribute));
}

static Dwarf_Word number_of(const cg_dwarf *dwarf, Dwarf_Die *entry, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    dwarf->dwarf_formudata(dwarf->dwarf_attr_integrate(entry, name, &attribute), &number);
    return number;
}

const char *cg_dwarf_name(const cg_dwarf *dwarf, Dwarf_Die *entry) {
    const char *name = text_of(dwarf, entry, DW_AT_linkage_name);
    return name ? name : text_of(dwarf, entry, DW_AT_name);
}

const char *cg_dwarf_path(cg_dwarf *dwarf, cg_arena *arena, const char *file) {
    const char *folder = text_of(dwarf, &dwarf->unit, DW_AT_comp_dir);
    if (!file || file[0] == '/' || !cg_starts_with(folder, "/"))
        return cg_arena_copy(arena, file);
    return cg_arena_printf(arena, "%s/%s", folder, file + (cg_starts_with(file, "./") ? 2 : 0));
}

size_t cg_dwarf_frames(cg_dwarf *dwarf, cg_arena *arena, const cg_frame *machine_frame,
                       cg_frame *frames, size_t capacity) {
    inline_search search = {.address = machine_frame->offset};
    Dwarf_Files *files;
    Dwarf_Line *line = cg_dwarf_seek(dwarf, search.address)
                           ? dwarf->dwarf_getsrc_die(&dwarf->unit, search.address)
                           : NULL;
    if (!line || dwarf->dwarf_getsrcfiles(&dwarf->unit, &files, NULL) != 0)
        return 0;
    cg_frame frame = *machine_frame;
    frame.file = cg_dwarf_path(dwarf, arena, dwarf->dwarf_linesrc(line, NULL, NULL));
    dwarf->dwarf_lineno(line, &frame.line);

    if (dwarf->has_function)
        find_inlined_calls(dwarf, &dwarf->function, &search, 0);
    size_t count = 0;
    while (search.count > 0) {
        Dwarf_Die *call = &search.calls[--search.count];
        /* Where there is no room for all, the outer calls are kept: the user's are among them. */
        if (search.count + 1 < capacity) {
            frames[count] = frame;
            frames[count++].function = cg_demangle(arena, cg_dwarf_name(dwarf, call));
        }
        Dwarf_Word file = number_of(dwarf, call, DW_AT_call_file);
        frame.file = cg_dwarf_path(dwarf, arena, dwarf->dwarf_filesrc(files, file, NULL, NULL));
        frame.line = (int)number_of(dwarf, call, DW_AT_call_line);
    }
    frames[count++] = frame;
    return count;
}

bool cg_open_debug_module(const char *path, cg_debug_module *module) {
    *module = (cg_debug_module){0};
    if (cg_map_file(path, &module->file) && cg_elf_open(module->file, &module->elf))
        module->dwarf = cg_dwarf_open(path, &module->elf);
    return module->dwarf != NULL;
}

void cg_close_debug_module(cg_debug_module *module) {
    cg_dwarf_close(module->dwarf);
    cg_unmap_file(&module->file);
}
