#include "core/probe/elf_file.h"

const char *cg_elf_string(cg_bytes table, uint64_t offset) {
    if (!table.data || offset >= table.size || !memchr(table.data + offset, 0, table.size - offset))
        return NULL;
    return (const char *)table.data + offset;
}

bool cg_elf_section(const cg_elf *elf, size_t index, Elf64_Shdr *section) {
    if (index >= elf->section_count)
        return false;
    memcpy(section, elf->bytes.data + elf->header.e_shoff + index * sizeof *section,
           sizeof *section);
    return true;
}

bool cg_elf_open(cg_bytes bytes, cg_elf *elf) {
    *elf = (cg_elf){.bytes = bytes};
    if (bytes.size < sizeof elf->header || memcmp(bytes.data, ELFMAG, SELFMAG) != 0 ||
        bytes.data[EI_CLASS] != ELFCLASS64 || bytes.data[EI_DATA] != ELFDATA2LSB)
        return false;
    memcpy(&elf->header, bytes.data, sizeof elf->header);
    if (elf->header.e_shoff == 0)
        return true;

    /* A count that is too large for the ELF header is stored in the first section header. */
    Elf64_Shdr first;
    cg_bytes start = cg_slice(bytes, elf->header.e_shoff, sizeof first);
    if (!start.data || elf->header.e_shentsize != sizeof first)
        return false;
    memcpy(&first, start.data, sizeof first);
    uint64_t count = elf->header.e_shnum ? elf->header.e_shnum : first.sh_size;
    if (count > (bytes.size - elf->header.e_shoff) / sizeof first)
        return false;
    elf->section_count = count;

    Elf64_Shdr names;
    size_t index = elf->header.e_shstrndx == SHN_XINDEX ? first.sh_link : elf->header.e_shstrndx;
    if (cg_elf_section(elf, index, &names))
        elf->section_names = cg_elf_content(elf, &names);
    return true;
}

bool cg_elf_find_section(const cg_elf *elf, const char *name, Elf64_Shdr *section) {
    for (size_t i = 0; cg_elf_section(elf, i, section); i++)
        if (cg_equal(cg_elf_string(elf->section_names, section->sh_name), name))
            return true;
    return false;
}

cg_bytes cg_elf_content(const cg_elf *elf, const Elf64_Shdr *section) {
    if (section->sh_type == SHT_NOBITS)
        return (cg_bytes){0};
    return cg_slice(elf->bytes, section->sh_offset, section->sh_size);
}

cg_bytes cg_elf_named_content(const cg_elf *elf, const char *name) {
    Elf64_Shdr section;
    return cg_elf_find_section(elf, name, &section) ? cg_elf_content(elf, &section) : (cg_bytes){0};
}

const char *cg_elf_dynamic_string(const cg_elf *elf, uint64_t tag, size_t n) {
    cg_bytes dynamic = cg_elf_named_content(elf, ".dynamic");
    for (size_t at = 0; at < dynamic.size; at += sizeof(Elf64_Dyn))
        if (cg_field(dynamic, at, 8) == tag && n-- == 0)
            return cg_elf_string(cg_elf_named_content(elf, ".dynstr"),
                                 cg_field(dynamic, at + 8, 8));
    return NULL;
}
