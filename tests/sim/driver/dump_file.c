/* The tables of a core dump. The first block of the grid is healthy, and runs on SM 0. The last
 * block runs on SM 1, and its last warp fails. */
#include <elf.h>
#include <stddef.h>
#include <unistd.h>

#include "driver/dump.h"

#define MOST_SECTIONS 4096
#define LANES 32
#define REGISTERS 32
#define PREDICATES 8
#define UNIFORM_REGISTERS 64
#define GRID_ID 7
#define CONTEXT_ID 0x5000
#define FIRST_MODULE_ID 0x6000
#define ASSERT_HANDLER 0x7f31aa000100 /* the driver's own code, which is in no module */

enum { REGISTER_DATA = 5, RELOCATED_IMAGE = 7, BACKTRACE, DEVICE, CONTEXT, SM, GRID, BLOCK, WARP };
enum { THREAD = 15, MODULE, PREDICATE_DATA, UNIFORM_REGISTER_DATA = 19, UNIFORM_PREDICATE_DATA };

/* Each `newer` holds the fields that drivers after 525 have added, where none of them is set. */
typedef struct {
    uint64_t name, type, isa;
    uint32_t id, bus, pci_device, sms, warps, lanes, registers, predicates, major, minor;
    uint32_t instruction_size, status, uniform_registers, uniform_predicates, newer[2];
} device_entry;

typedef struct {
    uint64_t id, shared_window, local_window, global_window;
    uint32_t device, host_thread;
} context_entry;

typedef struct {
    uint64_t id, context, function, entry, module, parent, parameters;
    uint32_t type, origin, status, registers, size[3], block_size[3], is_blocking, host_thread;
    uint32_t cluster[4], newer[4];
} grid_entry;

typedef struct {
    uint32_t id, padding, exception, has_error_pc;
    uint64_t error_pc, newer[3];
} sm_entry;

typedef struct {
    uint64_t grid;
    uint32_t index[4], cluster[4], newer[4];
} block_entry;

typedef struct {
    uint64_t error_pc;
    uint32_t id, valid_lanes, active_lanes, is_broken, has_error_pc, padding, registers[2];
    uint32_t newer[10];
} warp_entry;

typedef struct {
    uint64_t pc, offset;
    uint32_t lane, index[3], exception, depth, system_depth, condition_code, newer[2];
} thread_entry;

typedef struct {
    uint64_t offset, address;
    uint32_t level, padding;
} call_entry;

typedef struct {
    FILE *data, *names, *strings;
    Elf64_Shdr sections[MOST_SECTIONS];
    uint32_t count;
    bool is_old; /* with the shorter entries of driver 525 */

    const dump_contents *of;
    uint32_t exception;
    uint64_t error_pc, pc, returns_to; /* of the warp that fails */
} writer;

typedef struct {
    uint32_t table, position;
} owner;

static uint32_t add_string(FILE *table, const char *text) {
    uint32_t offset = (uint32_t)ftell(table);
    fwrite(text, 1, strlen(text) + 1, table);
    return offset;
}

/* Copies the first `used` bytes of each entry. Returns the section's index. */
static uint32_t add_section(writer *to, uint32_t type, const char *name, owner parent,
                            const void *entries, size_t count, size_t size, size_t used) {
    if (to->count == MOST_SECTIONS)
        sim_misuse("a core dump has too many sections");
    while (ftell(to->data) % 8)
        fputc(0, to->data);
    to->sections[to->count] = (Elf64_Shdr){.sh_name = name ? add_string(to->names, name) : 0,
                                           .sh_type = type,
                                           .sh_offset = (uint64_t)ftell(to->data),
                                           .sh_size = count * used,
                                           .sh_link = parent.table,
                                           .sh_info = parent.position,
                                           .sh_entsize = used};
    for (size_t i = 0; i < count; i++)
        fwrite((const char *)entries + i * size, 1, used, to->data);
    return to->count++;
}

#define ADD_TABLE(to, kind, name, parent, entries, count, first_new_field)                  \
    add_section(                                                                            \
        to, SHT_LOUSER + (kind), ".cudbg." name, parent, entries, count, sizeof *(entries), \
        (to)->is_old ? offsetof(__typeof__(*(entries)), first_new_field) : sizeof *(entries))

static uint32_t add_data(writer *to, uint32_t kind, const char *name, owner parent,
                         const void *data, size_t size) {
    return add_section(to, SHT_LOUSER + kind, name, parent, data, 1, size, size);
}

static void add_words(writer *to, uint32_t kind, const char *name, owner parent, size_t count) {
    static const uint32_t zero;
    add_section(to, SHT_LOUSER + kind, name, parent, &zero, count, 0, sizeof zero);
}

static void add_warp(writer *to, owner block, bool fails) {
    const CUlaunchConfig *shape = &to->of->launch->shape;
    uint32_t threads = shape->blockDimX * shape->blockDimY * shape->blockDimZ;
    uint32_t first = fails ? (threads - 1) / LANES * LANES : 0;
    uint32_t lanes = threads - first < LANES ? threads - first : LANES;
    uint32_t mask = UINT32_MAX >> (LANES - lanes);
    uint64_t entry = to->of->places.kernel;
    warp_entry warp = {fails ? to->error_pc : 0, .valid_lanes = mask, .active_lanes = mask,
                       .has_error_pc = fails && to->error_pc, .registers = {REGISTERS}};
    owner of_warp = {ADD_TABLE(to, WARP, "wptbl", block, &warp, 1, newer), 0};
    add_words(to, UNIFORM_REGISTER_DATA, ".cudbg.uregs", of_warp, UNIFORM_REGISTERS);
    add_words(to, UNIFORM_PREDICATE_DATA, ".cudbg.upred", of_warp, PREDICATES);

    thread_entry all[LANES];
    bool has_caller = fails && to->returns_to;
    uint64_t pc = fails ? to->pc : entry;
    for (uint32_t lane = 0, n = first; lane < lanes; lane++, n++)
        all[lane] = (thread_entry){pc,
                                   pc - entry,
                                   lane,
                                   {n % shape->blockDimX, n / shape->blockDimX % shape->blockDimY,
                                    n / shape->blockDimX / shape->blockDimY},
                                   fails ? to->exception : 0,
                                   has_caller,
                                   has_caller && pc == ASSERT_HANDLER};
    owner thread = {ADD_TABLE(to, THREAD, "lntbl", of_warp, all, lanes, newer), 0};
    call_entry call = {to->returns_to - entry, to->returns_to};
    for (; thread.position < lanes; thread.position++) {
        add_words(to, REGISTER_DATA, ".cudbg.regs", thread, REGISTERS);
        add_words(to, PREDICATE_DATA, ".cudbg.pred", thread, PREDICATES);
        add_section(to, SHT_LOUSER + BACKTRACE, ".cudbg.bt", thread, &call, has_caller, sizeof call,
                    sizeof call);
    }
}

static void add_sms(writer *to, owner device) {
    const CUlaunchConfig *shape = &to->of->launch->shape;
    sm_entry sms[2] = {{0}, {1, 0, to->exception, to->error_pc != 0, to->error_pc}};
    uint32_t table = ADD_TABLE(to, SM, "smtbl", device, sms, 2, exception);
    block_entry blocks[2] = {
        {GRID_ID}, {GRID_ID, {shape->gridDimX - 1, shape->gridDimY - 1, shape->gridDimZ - 1}}};
    bool runs[2] = {shape->gridDimX * shape->gridDimY * shape->gridDimZ > 1,
                    !sim_setting_is("SIMGPU_DUMP", "warp-exited")};
    for (uint32_t sm = 0; sm < 2; sm++) {
        owner of_sm = {table, sm};
        owner block = {ADD_TABLE(to, BLOCK, "ctatbl", of_sm, &blocks[sm], runs[sm], newer), 0};
        if (runs[sm])
            add_warp(to, block, sm == 1);
    }
}

static void add_modules(writer *to, owner device) {
    context_entry context = {CONTEXT_ID, 0x7f3100000000, 0x7f3200000000, 0, 0, (uint32_t)getpid()};
    owner of_context = {add_data(to, CONTEXT, ".cudbg.ctxtbl", device, &context, sizeof context)};
    uint64_t ids[MOST_SECTIONS];
    size_t count = 0;
    for (; count < MOST_SECTIONS && sim_cubin_at(count); count++)
        ids[count] = FIRST_MODULE_ID + count;
    owner module = {add_section(to, SHT_LOUSER + MODULE, ".cudbg.modtbl", of_context, ids, count,
                                sizeof *ids, sizeof *ids)};
    for (; module.position < count; module.position++) {
        const cubin *code = sim_cubin_at(module.position);
        add_data(to, RELOCATED_IMAGE, ".cudbg.relfimg", module, code->bytes, code->size);
    }
}

static void add_device(writer *to) {
    enum { APPLICATION_KERNEL = 2, ACTIVE = 2 };
    const work *launch = to->of->launch;
    CUcontext gpu = &sim_gpus[launch->context->ordinal];
    char isa[16];
    snprintf(isa, sizeof isa, "sm_%d%d", gpu->major, gpu->minor);
    device_entry entry = {add_string(to->strings, gpu->name),
                          add_string(to->strings, "simulated"),
                          add_string(to->strings, isa),
                          .id = (uint32_t)gpu->ordinal,
                          .sms = 2,
                          .warps = 48,
                          .lanes = LANES,
                          .registers = 255,
                          .predicates = PREDICATES,
                          .major = (uint32_t)gpu->major,
                          .minor = (uint32_t)gpu->minor,
                          .instruction_size = 16,
                          .uniform_registers = UNIFORM_REGISTERS,
                          .uniform_predicates = PREDICATES};
    owner device = {ADD_TABLE(to, DEVICE, "devtbl", (owner){0}, &entry, 1, newer), 0};
    add_modules(to, device);
    const CUlaunchConfig *shape = &launch->shape;
    grid_entry grid = {GRID_ID,
                       CONTEXT_ID,
                       .entry = to->of->places.kernel,
                       .module = FIRST_MODULE_ID + sim_index_of_module(launch->function->module),
                       .type = APPLICATION_KERNEL,
                       .status = ACTIVE,
                       .registers = REGISTERS,
                       .size = {shape->gridDimX, shape->gridDimY, shape->gridDimZ},
                       .block_size = {shape->blockDimX, shape->blockDimY, shape->blockDimZ},
                       .host_thread = (uint32_t)getpid()};
    ADD_TABLE(to, GRID, "gridtbl", device, &grid, 1, newer);
    add_sms(to, device);
}

/* A real warp runs on for a while after a bad access. */
static void place_fault(writer *to) {
    const code_places *places = &to->of->places;
    CUresult fault = to->of->fault;
    bool is_imprecise = sim_setting_is("SIMGPU_DUMP", "imprecise");
    to->exception = fault == CUDA_ERROR_ASSERT                ? 12
                    : fault == CUDA_ERROR_MISALIGNED_ADDRESS  ? 6
                    : fault == CUDA_ERROR_ILLEGAL_INSTRUCTION ? 4
                    : fault != CUDA_ERROR_ILLEGAL_ADDRESS     ? UINT32_MAX
                    : is_imprecise                            ? 10
                                                              : 14;
    uint64_t call = fault == CUDA_ERROR_ASSERT ? places->own_call : places->call;
    to->returns_to = call ? call + 16 : 0;
    to->error_pc = fault == CUDA_ERROR_ASSERT || is_imprecise ? 0 : places->store;
    to->pc = fault == CUDA_ERROR_ASSERT ? ASSERT_HANDLER : places->store + 16;
}

char *sim_build_dump(const dump_contents *contents, size_t *size) {
    char *bytes;
    char *names;
    char *strings;
    size_t names_size;
    size_t strings_size;
    writer *to = sim_allocate(sizeof *to);
    to->data = open_memstream(&bytes, size);
    to->names = open_memstream(&names, &names_size);
    to->strings = open_memstream(&strings, &strings_size);
    to->count = 1;
    to->is_old = sim_setting_is("SIMGPU_DUMP", "driver-525");
    to->of = contents;
    Elf64_Ehdr header = {
        {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT, 0x33, 7},
        ET_CORE,
        0xbe,
        EV_CURRENT,
        .e_ehsize = sizeof header,
        .e_shentsize = sizeof(Elf64_Shdr)};
    fwrite(&header, sizeof header, 1, to->data);
    add_string(to->names, "");
    add_string(to->strings, "");
    place_fault(to);
    add_device(to);

    fclose(to->strings);
    add_section(to, SHT_STRTAB, ".strtab", (owner){0}, strings, strings_size, 1, 1);
    uint32_t own_name = add_string(to->names, ".shstrtab");
    fclose(to->names);
    header.e_shstrndx =
        (uint16_t)add_section(to, SHT_STRTAB, NULL, (owner){0}, names, names_size, 1, 1);
    to->sections[header.e_shstrndx].sh_name = own_name;
    while (ftell(to->data) % 8)
        fputc(0, to->data);
    header.e_shoff = (uint64_t)ftell(to->data);
    header.e_shnum = (uint16_t)to->count;
    fwrite(to->sections, sizeof *to->sections, to->count, to->data);
    fclose(to->data);
    free(names);
    free(strings);
    free(to);
    return memcpy(bytes, &header, sizeof header);
}
