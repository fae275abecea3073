#include "core/probe/fatbin.h"

#include <ar.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "core/base/safe_read.h"
#include "core/probe/elf_file.h"

#define FATBIN_MAGIC 0xBA55ED50
#define WRAPPER_MAGIC 0x466243B1 /* nvcc's wrapper: a version, then the fatbin's address */
#define THIN_ARCHIVE_MAGIC "!<thin>\n"
#define MACHINE_CUDA 190
#define PTX_HEADER_BYTES 4096
#define MAX_NEEDED 256
#define RELEASE_STEP (4 << 20)

enum { CONTAINER_HEADER = 16, ENTRY_HEADER = 48, KIND_PTX = 1, KIND_SASS = 2, KIND_LTO = 8 };

static const char cut_off_fatbin[] = "a fat binary in it is cut off or corrupt";

static uint64_t read_number(cg_bytes text, size_t *at) {
    uint64_t number = 0;
    for (; *at < text.size && text.data[*at] >= '0' && text.data[*at] <= '9'; ++*at)
        number = number * 10 + (uint64_t)(text.data[*at] - '0');
    return number;
}

static bool starts_with(cg_bytes bytes, const char *magic) {
    return bytes.size >= strlen(magic) && memcmp(bytes.data, magic, strlen(magic)) == 0;
}

/* Returns the offset just past the text, or 0 if it is not found. */
static size_t find_text(cg_bytes bytes, const char *text) {
    const unsigned char *found =
        bytes.data ? memmem(bytes.data, bytes.size, text, strlen(text)) : NULL;
    return found ? (size_t)(found - bytes.data) + strlen(text) : 0;
}

static int sort_key(cg_arch arch) {
    return (int)cg_kind_of(arch) << 24 | arch.number << 8 | arch.suffix;
}

static bool add_arch(cg_arch_set *set, cg_arch arch) {
    size_t at = 0;
    while (at < set->count && sort_key(set->items[at]) < sort_key(arch))
        at++;
    if (at < set->count && sort_key(set->items[at]) == sort_key(arch))
        return true;
    if (set->count == CG_MAX_ARCHS)
        return false;
    memmove(&set->items[at + 1], &set->items[at], (set->count++ - at) * sizeof arch);
    set->items[at] = arch;
    return true;
}

static bool is_same_set(const cg_arch_set *a, const cg_arch_set *b) {
    for (size_t i = 0; i < a->count && a->count == b->count; i++)
        if (sort_key(a->items[i]) != sort_key(b->items[i]) ||
            a->items[i].ptx_version != b->items[i].ptx_version)
            return false;
    return a->count == b->count;
}

static const char *add_module(cg_code *code, const cg_arch_set *archs, bool has_kernels) {
    for (size_t i = 0; i < archs->count; i++)
        if (!add_arch(&code->all, archs->items[i]))
            return "it has more than 64 architectures, so it is probably corrupt";
    if (archs->count == 0 || !has_kernels)
        return NULL;
    struct cg_module_group *group = code->groups;
    while (group < code->groups + code->group_count && !is_same_set(&group->archs, archs))
        group++;
    if (group == code->groups + CG_MAX_ARCH_LISTS)
        return "it has more than 512 different lists of architectures";
    code->group_count += group == code->groups + code->group_count;
    group->archs = *archs;
    group->modules++;
    code->modules++;
    return NULL;
}

static const char *add_single(cg_code *code, cg_arch arch) {
    return add_module(code, &(cg_arch_set){{arch}, 1}, true);
}

/* Gives back the mapped pages that have been read. Reading one header also maps the pages near it,
 * which would take much memory for a 2 GB library. */
static void release_pages(const cg_code *code, const unsigned char **from,
                          const unsigned char *to) {
    uintptr_t page_mask = ~(uintptr_t)(getauxval(AT_PAGESZ) - 1);
    if (!code->is_mapped || !to || to - *from < RELEASE_STEP)
        return;
    uintptr_t start = (uintptr_t)*from & page_mask;
    madvise((void *)start, ((uintptr_t)to & page_mask) - start, MADV_DONTNEED);
    *from = to;
}

/* The linker adds a module without kernels, for nvcc's default architecture. That module does not
 * show where the binary runs, and cuFFT has no other. If it is compressed, it can be recognised
 * only by its size. */
static bool holds_kernels(cg_bytes entry, uint64_t header, uint64_t payload) {
    enum { UNPACKED_SIZE_AT = 56, SMALLEST_WITH_KERNEL = 2048, MAX_WITHOUT_SIZE = 16384 };
    cg_bytes cubin = cg_slice(entry, header, payload);
    if (starts_with(cubin, ELFMAG))
        return payload > MAX_WITHOUT_SIZE || find_text(cubin, ".text.");
    uint64_t unpacked = cg_field(cg_slice(entry, 0, header), UNPACKED_SIZE_AT, 8);
    return unpacked == 0 || unpacked >= SMALLEST_WITH_KERNEL;
}

static const char *read_entries(cg_bytes entries, cg_code *code, const unsigned char **unreleased) {
    cg_arch_set archs = {0};
    bool has_machine_code = false;
    bool has_kernels = false;
    while (entries.size > 0) {
        uint64_t header = cg_field(entries, 4, 4);
        uint64_t payload = cg_field(entries, 8, 8);
        if (header < ENTRY_HEADER || !cg_slice(entries, header, payload).data)
            return cut_off_fatbin;
        uint64_t kind = cg_field(entries, 0, 2);
        uint64_t flags = cg_field(entries, 40, 8);
        cg_arch arch = {.number = (uint16_t)cg_field(entries, 28, 4),
                        .suffix = (char)(flags & 0x100000   ? 'a'
                                         : flags & 0x200000 ? 'f'
                                                            : 0),
                        .is_ptx = kind == KIND_PTX,
                        .is_lto = kind == KIND_LTO};
        if (arch.is_ptx)
            arch.ptx_version = (uint16_t)(cg_field(entries, 26, 2) * 10 + cg_field(entries, 24, 2));
        if ((arch.is_ptx || arch.is_lto || kind == KIND_SASS) && !add_arch(&archs, arch))
            return cut_off_fatbin;
        has_machine_code |= kind == KIND_SASS;
        has_kernels = has_kernels || (kind == KIND_SASS && holds_kernels(entries, header, payload));
        entries = cg_slice(entries, header + payload, entries.size - header - payload);
        release_pages(code, unreleased, entries.data);
    }
    return add_module(code, &archs, has_kernels || !has_machine_code);
}

/* Reads a sequence of fatbin containers, which may have zero padding between them. */
static const char *read_containers(cg_bytes bytes, cg_code *code) {
    const unsigned char *unreleased = bytes.data;
    for (size_t at = 0; at < bytes.size;) {
        if (bytes.data[at] == 0) {
            release_pages(code, &unreleased, bytes.data + at++);
            continue;
        }
        uint64_t header = cg_field(bytes, at + 6, 2);
        cg_bytes entries = cg_slice(bytes, at + header, cg_field(bytes, at + 8, 8));
        if (cg_field(bytes, at, 4) != FATBIN_MAGIC || header < CONTAINER_HEADER || !entries.data)
            return cut_off_fatbin;
        const char *problem = read_entries(entries, code, &unreleased);
        if (problem)
            return problem;
        at += header + entries.size;
    }
    return NULL;
}

/* CUDA 13 marks architecture-specific code, such as sm_90a, in the .nv.compat section. Earlier
 * versions use a flag in the ELF header. */
static cg_arch cubin_arch(const cg_elf *elf) {
    enum { SIZED_FORM = 4, SPECIFIC_ATTRIBUTE = 9 };
    bool new_abi = elf->header.e_ident[EI_ABIVERSION] >= 8;
    bool specific = elf->header.e_flags & (new_abi ? 0x8 : 0x800);
    cg_bytes notes = cg_elf_named_content(elf, ".nv.compat");
    for (size_t at = 0; at + 4 <= notes.size;
         at += 4 + (notes.data[at] == SIZED_FORM ? cg_field(notes, at + 2, 2) : 0))
        specific |= notes.data[at + 1] == SPECIFIC_ATTRIBUTE && notes.data[at + 2];
    uint16_t number = (elf->header.e_flags >> (new_abi ? 8 : 0)) & 0xff;
    return (cg_arch){.number = number, .suffix = (char)(specific && number >= 90 ? 'a' : 0)};
}

static bool links_torch(const cg_elf *elf) {
    const char *library;
    for (size_t i = 0; i < MAX_NEEDED && (library = cg_elf_dynamic_string(elf, DT_NEEDED, i)); i++)
        if (cg_starts_with(library, "libc10"))
            return true;
    return false;
}

static const char *read_elf(cg_bytes bytes, cg_code *code) {
    cg_elf elf;
    if (bytes.size >= sizeof(Elf32_Ehdr) &&
        (bytes.data[EI_CLASS] == ELFCLASS32 || bytes.data[EI_DATA] == ELFDATA2MSB))
        return NULL; /* a platform that CUDA does not run on */
    if (!cg_elf_open(bytes, &elf))
        return "its ELF header or section table is cut off or corrupt";
    if (elf.header.e_machine == MACHINE_CUDA)
        return add_single(code, cubin_arch(&elf));
    if (elf.section_count && !elf.section_names.data)
        return "its ELF section names are cut off or corrupt";
    /* A linked file also keeps its relocatable code, but only the linked code can run. */
    Elf64_Shdr section;
    if (!cg_elf_find_section(&elf, ".nv_fatbin", &section) &&
        !cg_elf_find_section(&elf, "__nv_relfatbin", &section))
        return NULL;
    code->uses_torch |= links_torch(&elf);
    cg_bytes content = cg_elf_content(&elf, &section);
    if (!content.data)
        return section.sh_type == SHT_NOBITS ? NULL : cut_off_fatbin; /* NOBITS: a debug file */
    return read_containers(content, code);
}

static const char *read_archive(cg_bytes bytes, cg_code *code) {
    const unsigned char *unreleased = bytes.data;
    for (size_t at = SARMAG; at < bytes.size;) {
        cg_bytes header = cg_slice(bytes, at, sizeof(struct ar_hdr));
        cg_bytes size = cg_slice(header, offsetof(struct ar_hdr, ar_size), 10);
        cg_bytes member = cg_slice(bytes, at + header.size, read_number(size, &(size_t){0}));
        if (!member.data ||
            !starts_with(cg_slice(header, offsetof(struct ar_hdr, ar_fmag), 2), ARFMAG))
            return "the archive is cut off or corrupt";
        const char *problem = starts_with(member, ELFMAG) ? read_elf(member, code) : NULL;
        if (problem)
            return problem;
        at += header.size + member.size + member.size % 2;
        release_pages(code, &unreleased, member.data + member.size);
    }
    return NULL;
}

static bool read_ptx_header(cg_bytes text, cg_arch *arch) {
    text.size = text.size < PTX_HEADER_BYTES ? text.size : PTX_HEADER_BYTES;
    size_t version = find_text(text, ".version ");
    size_t target = find_text(text, "\n.target sm_");
    bool starts_as_ptx =
        starts_with(text, "//") || starts_with(text, ".version") || starts_with(text, "\n");
    if (!starts_as_ptx || !version || !target)
        return false;
    uint64_t major = read_number(text, &version);
    version++;
    *arch = (cg_arch){.ptx_version = (uint16_t)(major * 10 + read_number(text, &version)),
                      .is_ptx = true};
    arch->number = (uint16_t)read_number(text, &target);
    uint64_t suffix = cg_field(text, target, 1);
    arch->suffix = (char)(suffix == 'a' || suffix == 'f' ? suffix : 0);
    return true;
}

bool cg_may_hold_code(cg_bytes start) {
    return starts_with(start, ELFMAG) || starts_with(start, ARMAG) ||
           starts_with(start, THIN_ARCHIVE_MAGIC) || cg_field(start, 0, 4) == FATBIN_MAGIC ||
           read_ptx_header(start, &(cg_arch){0});
}

const char *cg_read_code(cg_bytes bytes, cg_code *code) {
    cg_arch ptx;
    if (starts_with(bytes, ELFMAG))
        return read_elf(bytes, code);
    if (starts_with(bytes, ARMAG))
        return read_archive(bytes, code);
    if (starts_with(bytes, THIN_ARCHIVE_MAGIC))
        return "it is a thin archive, which only lists its objects: inspect those";
    if (cg_field(bytes, 0, 4) == FATBIN_MAGIC)
        return read_containers(bytes, code);
    if (read_ptx_header(bytes, &ptx))
        return add_single(code, ptx);
    return "it is not a library, program, object, archive, fatbin, cubin or PTX file";
}

const char *cg_read_loaded_image(const void *image, cg_code *code) {
    unsigned char start[sizeof(Elf64_Ehdr)];
    cg_bytes header = {start, CONTAINER_HEADER};
    if (cg_safe_read(image, start, header.size) && cg_field(header, 0, 4) == WRAPPER_MAGIC)
        image = (const void *)cg_field(header, 8, 8);
    if (!cg_safe_read(image, start, header.size))
        return "it cannot be read";

    size_t size;
    if (cg_field(header, 0, 4) == FATBIN_MAGIC) {
        size = cg_field(header, 6, 2) + cg_field(header, 8, 8);
    } else if (starts_with(header, ELFMAG)) {
        Elf64_Ehdr elf;
        size = cg_safe_read(image, &elf, sizeof elf)
                   ? elf.e_shoff + elf.e_shnum * sizeof(Elf64_Shdr)
                   : 0;
    } else {
        size = strnlen(image, PTX_HEADER_BYTES); /* the driver has just read it as a string */
    }
    if (size == 0 || !cg_safe_read((const char *)image + size - 1, start, 1))
        return "it cannot be read";
    return cg_read_code((cg_bytes){image, size}, code);
}

size_t cg_modules_with(const cg_code *code, cg_arch arch) {
    size_t modules = 0;
    for (size_t i = 0; i < code->group_count; i++)
        for (size_t j = 0; j < code->groups[i].archs.count; j++)
            modules += sort_key(code->groups[i].archs.items[j]) == sort_key(arch)
                           ? code->groups[i].modules
                           : 0;
    return modules;
}
