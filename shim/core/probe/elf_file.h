/* Reads the sections of a 64-bit little-endian ELF file in memory. Every offset is checked, so
 * corrupt input is safe. */
#pragma once

#include <elf.h>

#include "core/base/files.h"

typedef struct {
    cg_bytes bytes;
    Elf64_Ehdr header;
    size_t section_count;
    cg_bytes section_names;
} cg_elf;

/* Returns the part of `bytes` at this offset and size. Its data is NULL if it is out of bounds. */
static inline cg_bytes cg_slice(cg_bytes bytes, uint64_t offset, uint64_t size) {
    if (!bytes.data || offset > bytes.size || size > bytes.size - offset)
        return (cg_bytes){0};
    return (cg_bytes){bytes.data + offset, size};
}

/* Reads a little-endian number of up to 8 bytes. Returns 0 if it is out of bounds. */
static inline uint64_t cg_field(cg_bytes bytes, uint64_t offset, size_t size) {
    uint64_t value = 0;
    cg_bytes part = cg_slice(bytes, offset, size);
    if (part.data)
        memcpy(&value, part.data, size);
    return value;
}

/* Returns the string at this offset of a string table, or NULL. */
const char *cg_elf_string(cg_bytes table, uint64_t offset);

/* Returns false if the bytes are not such an ELF file, or if its section table is truncated. */
bool cg_elf_open(cg_bytes bytes, cg_elf *elf);

bool cg_elf_section(const cg_elf *elf, size_t index, Elf64_Shdr *section);
bool cg_elf_find_section(const cg_elf *elf, const char *name, Elf64_Shdr *section);

/* The result's data is NULL if the section has no content in the file, or is truncated. */
cg_bytes cg_elf_content(const cg_elf *elf, const Elf64_Shdr *section);

/* Returns the content of the section with this name. Its data is NULL if there is none. */
cg_bytes cg_elf_named_content(const cg_elf *elf, const char *name);

/* Returns the string of the n-th dynamic entry with this tag, such as DT_NEEDED, or NULL. */
const char *cg_elf_dynamic_string(const cg_elf *elf, uint64_t tag, size_t n);
