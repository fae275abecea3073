/* The machine code in a core dump. The simulator does not run it, so a thread is taken to fail at
 * its kernel's first store. */
#include <elf.h>

#include "driver/dump.h"

#define INSTRUCTION_SIZE 16
#define ABSOLUTE_64 2 /* the type of relocation that debugging sections use for addresses */

/* The low nine bits of an instruction, from Volta on. */
enum { CALL_ABSOLUTE = 0x143, CALL_RELATIVE = 0x144, STORE_GENERIC = 0x185, STORE_GLOBAL = 0x186 };

static struct loaded {
    CUmodule module;
    cubin code;
} *loaded;
static size_t loaded_count;
static uint64_t next_address = 0x7f31ab000000;

static Elf64_Shdr *sections_of(const cubin *code, size_t *count) {
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)code->bytes;
    *count = header->e_shnum;
    return (Elf64_Shdr *)(code->bytes + header->e_shoff);
}

static Elf64_Sym *symbols_of(const cubin *code, size_t *count, const char **names) {
    size_t section_count;
    const Elf64_Shdr *sections = sections_of(code, &section_count);
    for (const Elf64_Shdr *one = sections; one < sections + section_count; one++) {
        if (one->sh_type != SHT_SYMTAB)
            continue;
        *count = one->sh_size / sizeof(Elf64_Sym);
        *names = code->bytes + sections[one->sh_link].sh_offset;
        return (Elf64_Sym *)(code->bytes + one->sh_offset);
    }
    sim_misuse("a cubin has no symbols");
}

static void apply_relocations(const cubin *code, const Elf64_Shdr *list, const Elf64_Shdr *target,
                              const Elf64_Sym *symbols) {
    for (uint64_t at = 0; at < list->sh_size; at += list->sh_entsize) {
        Elf64_Rela one = {0};
        memcpy(&one, code->bytes + list->sh_offset + at, list->sh_entsize);
        if (ELF64_R_TYPE(one.r_info) != ABSOLUTE_64)
            continue;
        char *place = code->bytes + target->sh_offset + one.r_offset;
        if (list->sh_type == SHT_REL)
            memcpy(&one.r_addend, place, sizeof one.r_addend);
        uint64_t value = symbols[ELF64_R_SYM(one.r_info)].st_value + (uint64_t)one.r_addend;
        memcpy(place, &value, sizeof value);
    }
}

/* Functions are placed in reverse, so that a reader cannot rely on the order of the file. */
static void relocate(const cubin *code) {
    size_t section_count;
    size_t symbol_count;
    const char *names;
    Elf64_Shdr *sections = sections_of(code, &section_count);
    Elf64_Sym *symbols = symbols_of(code, &symbol_count, &names);
    for (size_t i = section_count; i-- > 0;) {
        if (sections[i].sh_flags & SHF_ALLOC) {
            sections[i].sh_addr = next_address;
            next_address += (sections[i].sh_size + 0xff) & ~UINT64_C(0xff);
        }
    }
    for (Elf64_Sym *one = symbols; one < symbols + symbol_count; one++)
        if (one->st_shndx < section_count)
            one->st_value += sections[one->st_shndx].sh_addr;
    for (const Elf64_Shdr *one = sections; one < sections + section_count; one++)
        if (one->sh_type == SHT_REL || one->sh_type == SHT_RELA)
            apply_relocations(code, one, &sections[one->sh_info], symbols);
}

void sim_keep_cubin(CUmodule module, const char *image) {
    /* A compressed one is left out. */
    if (!sim_dumps_core() || memcmp(image, ELFMAG, SELFMAG) != 0)
        return;
    Elf64_Ehdr header;
    memcpy(&header, image, sizeof header);
    size_t sections_end = header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr);
    size_t segments_end = header.e_phoff + header.e_phnum * sizeof(Elf64_Phdr);
    cubin code = {.size = sections_end > segments_end ? sections_end : segments_end};
    code.bytes = memcpy(sim_allocate(code.size), image, code.size);
    relocate(&code);
    struct loaded *grown = realloc(loaded, (loaded_count + 1) * sizeof *loaded);
    if (!grown)
        sim_misuse("out of host memory");
    loaded = grown;
    loaded[loaded_count++] = (struct loaded){module, code};
}

const cubin *sim_cubin_at(size_t index) {
    return index < loaded_count ? &loaded[index].code : NULL;
}

size_t sim_index_of_module(CUmodule module) {
    size_t index = 0;
    while (index < loaded_count && loaded[index].module != module)
        index++;
    return index;
}

static uint64_t find_instruction(const cubin *code, const Elf64_Sym *function, unsigned opcode) {
    size_t count;
    const Elf64_Shdr *text = &sections_of(code, &count)[function->st_shndx];
    for (uint64_t at = 0; at < text->sh_size; at += INSTRUCTION_SIZE) {
        uint16_t low;
        memcpy(&low, code->bytes + text->sh_offset + at, sizeof low);
        if ((low & 0x1ff) == opcode)
            return text->sh_addr + at;
    }
    return 0;
}

code_places sim_find_places(CUfunction function) {
    const cubin *code = sim_cubin_at(sim_index_of_module(function->module));
    size_t count = 0;
    const char *names;
    const Elf64_Sym *symbols = code ? symbols_of(code, &count, &names) : NULL;
    for (size_t i = 0; i < count; i++) {
        const Elf64_Sym *one = &symbols[i];
        if (ELF64_ST_TYPE(one->st_info) != STT_FUNC ||
            strcmp(names + one->st_name, function->name) != 0)
            continue;
        uint64_t store = find_instruction(code, one, STORE_GLOBAL);
        store = store ? store : find_instruction(code, one, STORE_GENERIC);
        uint64_t call = find_instruction(code, one, CALL_RELATIVE);
        return (code_places){one->st_value, store ? store : one->st_value, call < store ? call : 0,
                             find_instruction(code, one, CALL_ABSOLUTE)};
    }
    return (code_places){0};
}
