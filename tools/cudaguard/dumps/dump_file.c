#include "dumps/dump_file.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#define CUDA_OS_ABI 0x33
#define CUDA_MACHINE 0xbe

/* Section types, less SHT_LOUSER. A table belongs to entry sh_info of the table sh_link. */
typedef enum {
    NO_PARENT,
    RELOCATED_CUBIN = 7,
    CALLS = 8,
    DEVICES = 9,
    SMS = 11,
    GRIDS = 12,
    BLOCKS = 13,
    WARPS = 14,
    THREADS = 15,
} section_kind;

/* Offsets in an entry. Entries grow with the driver, and a field that is not there reads as 0. */
enum { DEVICE_NAME = 0, DEVICE_ID = 24, DEVICE_MAJOR = 56, DEVICE_MINOR = 60 };
enum { SM_EXCEPTION = 8, SM_HAS_ERROR_PC = 12, SM_ERROR_PC = 16 };
enum { GRID_ID = 0, GRID_ENTRY = 24, GRID_SIZE = 72, GRID_BLOCK_SIZE = 84 };
enum { BLOCK_GRID_ID = 0, BLOCK_INDEX = 8 };
enum { WARP_ERROR_PC = 0, WARP_ACTIVE_LANES = 16, WARP_IS_BROKEN = 20, WARP_HAS_ERROR_PC = 24 };
enum { THREAD_PC = 0, THREAD_LANE = 16, THREAD_INDEX = 20, THREAD_EXCEPTION = 32 };
enum { CALL_RETURN = 8, CALL_LEVEL = 16 };

/* As far as the last field that is read, and that every driver writes. */
static const uint64_t least_entry_sizes[] = {[CALLS] = 20,  [DEVICES] = 64, [SMS] = 4,
                                             [GRIDS] = 96,  [BLOCKS] = 20,  [WARPS] = 28,
                                             [THREADS] = 36};
static const section_kind parent_kinds[] = {[CALLS] = THREADS, [SMS] = DEVICES,  [GRIDS] = DEVICES,
                                            [BLOCKS] = SMS,    [WARPS] = BLOCKS, [THREADS] = WARPS};

typedef struct {
    cg_bytes bytes; /* NULL data if there is no such entry */
    size_t table, position;
    Elf64_Shdr header; /* of its table */
} entry;

static entry entry_at(const cg_elf *elf, section_kind kind, size_t table, size_t position) {
    entry found = {.table = table, .position = position};
    Elf64_Shdr *header = &found.header;
    if (cg_elf_section(elf, table, header) && header->sh_type == SHT_LOUSER + kind &&
        header->sh_entsize && position < header->sh_size / header->sh_entsize)
        found.bytes = cg_slice(cg_elf_content(elf, header), position * header->sh_entsize,
                               header->sh_entsize);
    return found;
}

static entry parent_of(const cg_elf *elf, const entry *child) {
    return entry_at(elf, parent_kinds[child->header.sh_type - SHT_LOUSER], child->header.sh_link,
                    child->header.sh_info);
}

/* Steps through all entries of one kind, in the order of the file. Start with a zeroed entry. */
static bool next_entry(const cg_elf *elf, section_kind kind, entry *one) {
    *one = entry_at(elf, kind, one->table, one->position + 1);
    while (!one->bytes.data && one->table + 1 < elf->section_count)
        *one = entry_at(elf, kind, one->table + 1, 0);
    return one->bytes.data != NULL;
}

static bool belongs_to(const entry *child, const entry *parent) {
    return child->header.sh_link == parent->table && child->header.sh_info == parent->position;
}

static uint32_t word(const entry *one, size_t offset) {
    return (uint32_t)cg_field(one->bytes, offset, 4);
}

static uint64_t long_word(const entry *one, size_t offset) {
    return cg_field(one->bytes, offset, 8);
}

static dim3 triple(const entry *one, size_t offset) {
    return (dim3){word(one, offset), word(one, offset + 4), word(one, offset + 8)};
}

/* After this, every entry has its least size and its parent. */
static const char *check_sections(const cg_elf *elf) {
    uint64_t total = 0;
    Elf64_Shdr section;
    for (size_t i = 1; cg_elf_section(elf, i, &section); i++) {
        uint32_t kind = section.sh_type - SHT_LOUSER;
        bool is_table = kind < CG_COUNT(least_entry_sizes) && least_entry_sizes[kind];
        if ((!is_table && kind != RELOCATED_CUBIN) || section.sh_size == 0)
            continue;
        if (!cg_elf_content(elf, &section).data)
            return "it is cut off";
        /* This also bounds the time for reading it by the file's size. */
        total += section.sh_size;
        if (total > elf->bytes.size)
            return "it is corrupt: its sections overlap";
        if (is_table &&
            (section.sh_entsize < least_entry_sizes[kind] || section.sh_size % section.sh_entsize))
            return "it is corrupt: a table's entries have the wrong size";
        if (is_table && kind != DEVICES && !parent_of(elf, &(entry){.header = section}).bytes.data)
            return "it is corrupt: a table belongs to an entry that does not exist";
    }
    return next_entry(elf, DEVICES, &(entry){0}) ? NULL : "it is corrupt: it lists no GPU";
}

static void read_gpu(const entry *device, cg_dump *dump) {
    const char *name =
        cg_elf_string(cg_elf_named_content(&dump->elf, ".strtab"), long_word(device, DEVICE_NAME));
    dump->gpu = (cg_gpu){.known = true,
                         .ordinal = (int)(word(device, DEVICE_ID) & INT_MAX),
                         .major = (int)(word(device, DEVICE_MAJOR) & 0xff),
                         .minor = (int)(word(device, DEVICE_MINOR) & 0xff)};
    snprintf(dump->gpu.name, sizeof dump->gpu.name, "%s", name ? name : "unnamed");
}

static void read_grid(const entry *block, const entry *device, cg_dump *dump) {
    for (entry grid = {0}; next_entry(&dump->elf, GRIDS, &grid);) {
        if (!belongs_to(&grid, device) ||
            long_word(&grid, GRID_ID) != long_word(block, BLOCK_GRID_ID))
            continue;
        dump->kernel_address = long_word(&grid, GRID_ENTRY);
        dump->grid_size = triple(&grid, GRID_SIZE);
        dump->block_size = triple(&grid, GRID_BLOCK_SIZE);
    }
}

static void read_calls(const entry *thread, cg_dump *dump) {
    for (entry call = {0}; next_entry(&dump->elf, CALLS, &call);)
        if (belongs_to(&call, thread) && word(&call, CALL_LEVEL) < CG_MAX_DEVICE_CALLS)
            dump->returns[word(&call, CALL_LEVEL)] = long_word(&call, CALL_RETURN);
    while (dump->return_count < CG_MAX_DEVICE_CALLS && dump->returns[dump->return_count])
        dump->return_count++;
}

static bool is_active(const entry *thread, const entry *warp) {
    uint32_t lane = word(thread, THREAD_LANE);
    return lane < 32 && word(warp, WARP_ACTIVE_LANES) >> lane & 1;
}

static void read_thread(const entry *thread, cg_dump *dump) {
    entry warp = parent_of(&dump->elf, thread);
    entry block = parent_of(&dump->elf, &warp);
    entry sm = parent_of(&dump->elf, &block);
    entry device = parent_of(&dump->elf, &sm);
    uint32_t exception = word(thread, THREAD_EXCEPTION);
    dump->exception = exception ? exception : CG_EXCEPTION_TRAP;
    dump->is_precise = word(&warp, WARP_HAS_ERROR_PC);
    dump->address =
        dump->is_precise ? long_word(&warp, WARP_ERROR_PC) : long_word(thread, THREAD_PC);
    dump->has_thread = true;
    dump->block = triple(&block, BLOCK_INDEX);
    dump->thread = triple(thread, THREAD_INDEX);
    read_gpu(&device, dump);
    read_grid(&block, &device, dump);
    read_calls(thread, dump);
}

typedef enum { NO_FAULT, AT_TRAP, HAS_EXCEPTION, IS_ACTIVE_TOO, HAS_ERROR_PC = 4 } evidence;

/* A fault stops the whole GPU, and may mark threads that did nothing wrong. The best witness is an
 * active thread of a warp that recorded the failing instruction. */
static int evidence_of(const entry *thread, const entry *warp) {
    if (!word(thread, THREAD_EXCEPTION))
        return word(warp, WARP_IS_BROKEN) && is_active(thread, warp) ? AT_TRAP : NO_FAULT;
    return (is_active(thread, warp) ? IS_ACTIVE_TOO : HAS_EXCEPTION) +
           (word(warp, WARP_HAS_ERROR_PC) ? HAS_ERROR_PC : 0);
}

static int find_thread(const cg_elf *elf, entry *best, size_t *warps) {
    int best_evidence = NO_FAULT;
    size_t counted_table = 0;
    for (entry thread = {0}; next_entry(elf, THREADS, &thread);) {
        entry warp = parent_of(elf, &thread);
        int its_evidence = evidence_of(&thread, &warp);
        if (its_evidence != NO_FAULT && thread.table != counted_table) {
            counted_table = thread.table;
            ++*warps;
        }
        if (its_evidence > best_evidence) {
            best_evidence = its_evidence;
            *best = thread;
        }
    }
    return best_evidence;
}

/* From driver 555 on, an SM keeps the exception of a warp that has exited. */
static entry find_sm(const cg_elf *elf) {
    entry best = {0};
    for (entry sm = {0}; next_entry(elf, SMS, &sm);)
        if (word(&sm, SM_EXCEPTION) &&
            (!best.bytes.data || (word(&sm, SM_HAS_ERROR_PC) && !word(&best, SM_HAS_ERROR_PC))))
            best = sm;
    return best;
}

static void read_sm(const entry *sm, cg_dump *dump) {
    entry device = parent_of(&dump->elf, sm);
    dump->exception = word(sm, SM_EXCEPTION);
    dump->is_precise = word(sm, SM_HAS_ERROR_PC);
    dump->address = dump->is_precise ? long_word(sm, SM_ERROR_PC) : 0;
    read_gpu(&device, dump);
}

bool cg_is_dump(cg_bytes start) {
    return start.size >= CG_DUMP_MAGIC_SIZE && memcmp(start.data, ELFMAG, SELFMAG) == 0 &&
           start.data[EI_OSABI] == CUDA_OS_ABI &&
           cg_field(start, offsetof(Elf64_Ehdr, e_type), 2) == ET_CORE &&
           cg_field(start, offsetof(Elf64_Ehdr, e_machine), 2) == CUDA_MACHINE;
}

const char *cg_read_dump(cg_bytes bytes, cg_dump *dump) {
    *dump = (cg_dump){0};
    if (!cg_is_dump(bytes))
        return bytes.size < CG_DUMP_MAGIC_SIZE ? "it is cut off" : "it has the wrong header";
    if (!cg_elf_open(bytes, &dump->elf) || dump->elf.section_count == 0)
        return "it is cut off, or its list of sections is corrupt";
    const char *problem = check_sections(&dump->elf);
    if (problem)
        return problem;
    entry thread = {0};
    int thread_evidence = find_thread(&dump->elf, &thread, &dump->warps);
    entry sm = find_sm(&dump->elf);
    bool sm_knows_more =
        sm.bytes.data &&
        thread_evidence < (word(&sm, SM_HAS_ERROR_PC) ? HAS_ERROR_PC : HAS_EXCEPTION);
    /* A thread that fails an assertion waits in the driver's code, and only it knows its caller. */
    if (sm_knows_more && word(&thread, THREAD_EXCEPTION) != CG_EXCEPTION_ASSERT)
        read_sm(&sm, dump);
    else if (thread_evidence != NO_FAULT)
        read_thread(&thread, dump);
    return NULL;
}

const char *cg_open_dump(const char *path, cg_bytes *bytes, cg_dump *dump) {
    *bytes = (cg_bytes){0};
    *dump = (cg_dump){0};
    struct stat status;
    bool is_empty = stat(path, &status) == 0 && status.st_size == 0;
    return is_empty || cg_map_file(path, bytes) ? cg_read_dump(*bytes, dump) : strerror(errno);
}

bool cg_next_cubin(const cg_dump *dump, size_t *index, cg_elf *cubin) {
    Elf64_Shdr section;
    while (cg_elf_section(&dump->elf, (*index)++, &section))
        if (section.sh_type == SHT_LOUSER + RELOCATED_CUBIN &&
            cg_elf_open(cg_elf_content(&dump->elf, &section), cubin))
            return true;
    return false;
}
