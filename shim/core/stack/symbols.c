#include "core/stack/symbols.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/probe/elf_file.h"
#include "core/stack/dwarf.h"

typedef struct {
    cg_frame frame;
    bool done;
    cg_stack inlined; /* replaces the frame where debug information has more to say */
} location;

static const char *resolved(cg_arena *arena, const char *path) {
    char real[PATH_MAX];
    return cg_arena_copy(arena, realpath(path, real) ? real : path);
}

/* Hooks call this, so it leaves out realpath, which takes kilobytes of stack. */
static const char *file_of(cg_arena *arena, const cg_module *module) {
    if (*module->path == '/')
        return cg_arena_copy(arena, module->path);
    char *path = calloc(1, PATH_MAX);
    const char *name = *module->path ? module->path : "/proc/self/exe";
    size_t length = strlen(name);
    bool is_known = path && !*module->path && readlink(name, path, PATH_MAX - 1) > 0;
    if (path && *module->path && length < PATH_MAX - 2 && getcwd(path, PATH_MAX - 2 - length)) {
        const char *below = cg_starts_with(name, "./") ? name + 2 : name;
        memcpy(stpcpy(path + strlen(path), "/"), below, strlen(below) + 1);
        is_known = true;
    }
    const char *file = cg_arena_copy(arena, is_known ? path : name);
    free(path);
    return file;
}

static const char *tidy_path(cg_arena *arena, const char *path) {
    return cg_contains(path, "/../") ? resolved(arena, path) : cg_arena_copy(arena, path);
}

const char *cg_module_path(cg_arena *arena, const void *address) {
    cg_module module;
    return cg_module_at(address, &module) ? tidy_path(arena, file_of(arena, &module)) : NULL;
}

/* A build is known by its segments and by its notes, among which is the build id. */
cg_code_place cg_start_of_module(cg_arena *arena, const cg_module *module) {
    uint64_t identity = CG_HASH_SEED;
    for (size_t i = 0; i < module->segment_count; i++) {
        const Elf64_Phdr *segment = &module->segments[i];
        const void *content = (const void *)(module->base + segment->p_vaddr);
        identity = cg_mix(cg_mix(identity, segment->p_vaddr), segment->p_filesz);
        if (segment->p_type == PT_NOTE && cg_module_holds(module, content))
            identity = cg_hash(identity, content, segment->p_filesz);
    }
    return (cg_code_place){file_of(arena, module), identity, 0};
}

static uint64_t identity_of_file(const cg_elf *elf) {
    uint64_t identity = CG_HASH_SEED;
    Elf64_Phdr segment;
    for (size_t i = 0; i < elf->header.e_phnum; i++) {
        cg_bytes header =
            cg_slice(elf->bytes, elf->header.e_phoff + i * sizeof segment, sizeof segment);
        if (!header.data)
            break;
        memcpy(&segment, header.data, sizeof segment);
        cg_bytes content = cg_slice(elf->bytes, segment.p_offset, segment.p_filesz);
        identity = cg_mix(cg_mix(identity, segment.p_vaddr), segment.p_filesz);
        if (segment.p_type == PT_NOTE)
            identity = cg_hash(identity, content.data, content.size);
    }
    return identity;
}

/* One pass serves all the module's addresses: libtorch has about a million symbols. */
static void find_names(cg_arena *arena, const cg_elf *elf, location *const *places, size_t count) {
    Elf64_Shdr table;
    Elf64_Shdr strings;
    if ((!cg_elf_find_section(elf, ".symtab", &table) &&
         !cg_elf_find_section(elf, ".dynsym", &table)) ||
        !cg_elf_section(elf, table.sh_link, &strings))
        return;
    cg_bytes symbols = cg_elf_content(elf, &table);
    for (size_t at = 0; at + sizeof(Elf64_Sym) <= symbols.size; at += sizeof(Elf64_Sym)) {
        Elf64_Sym symbol;
        memcpy(&symbol, symbols.data + at, sizeof symbol);
        for (size_t i = 0; i < count && ELF64_ST_TYPE(symbol.st_info) == STT_FUNC; i++) {
            cg_frame *frame = &places[i]->frame;
            if (frame->offset - symbol.st_value < symbol.st_size && !frame->function)
                frame->function = cg_demangle(
                    arena, cg_elf_string(cg_elf_content(elf, &strings), symbol.st_name));
        }
    }
}

static void find_lines(cg_arena *arena, const cg_elf *elf, location *const *places, size_t count) {
    cg_dwarf *dwarf = cg_dwarf_open(places[0]->frame.module, elf);
    for (size_t i = 0; dwarf && i < count; i++) {
        cg_frame frames[CG_MAX_INLINED];
        size_t found = cg_dwarf_frames(dwarf, arena, &places[i]->frame, frames, CG_MAX_INLINED);
        cg_frame *copy = found ? cg_arena_alloc(arena, found * sizeof *copy) : NULL;
        if (copy)
            places[i]->inlined = (cg_stack){memcpy(copy, frames, found * sizeof *copy), found};
    }
    cg_dwarf_close(dwarf);
}

static void read_module(cg_arena *arena, const cg_code_place *module, location *const *places,
                        size_t count, bool (*wants_lines)(const char *)) {
    const char *path = tidy_path(arena, module->module);
    for (size_t i = 0; i < count; i++)
        places[i]->frame.module = path;
    cg_bytes file = {0};
    cg_elf elf;
    /* A library that was rebuilt since it was loaded would give wrong names and lines. */
    if (path && cg_map_file(path, &file) && cg_elf_open(file, &elf) &&
        identity_of_file(&elf) == module->identity) {
        find_names(arena, &elf, places, count);
        if (wants_lines && wants_lines(path))
            find_lines(arena, &elf, places, count);
    }
    cg_unmap_file(&file);
}

static cg_stack flatten(cg_arena *arena, const location *places, size_t count) {
    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += places[i].inlined.count + 1;
    cg_stack stack = {cg_arena_alloc(arena, total * sizeof(cg_frame)), 0};
    for (size_t i = 0; stack.frames && i < count; i++) {
        for (size_t j = 0; j < places[i].inlined.count; j++)
            stack.frames[stack.count++] = places[i].inlined.frames[j];
        if (places[i].inlined.count == 0 && places[i].frame.module)
            stack.frames[stack.count++] = places[i].frame;
    }
    return stack;
}

cg_stack cg_symbolize(cg_arena *arena, const cg_code_place *calls, size_t count,
                      bool (*wants_lines)(const char *module)) {
    cg_arena scratch = {0};
    location *places = cg_arena_alloc(&scratch, count * sizeof *places);
    location **group = (location **)cg_arena_alloc(&scratch, count * sizeof *group);
    if (!places || !group)
        count = 0;
    for (size_t i = 0; i < count; i++) {
        size_t members = 0;
        for (size_t j = i; j < count; j++) {
            if (!places[j].done && calls[j].identity == calls[i].identity &&
                cg_equal(calls[j].module, calls[i].module)) {
                places[j].done = true;
                places[j].frame.offset = calls[j].offset;
                group[members++] = &places[j];
            }
        }
        if (members)
            read_module(arena, &calls[i], group, members, wants_lines);
    }
    cg_stack stack = flatten(arena, places, count);
    cg_arena_free(&scratch);
    return stack;
}
