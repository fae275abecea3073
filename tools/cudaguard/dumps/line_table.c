#include "dumps/line_table.h"

#include <stdlib.h>

#define MAX_ROWS (1 << 22) /* in one function */

enum { EXTENDED, COPY, ADVANCE_PC, ADVANCE_LINE, SET_FILE, CONST_ADD_PC = 8, FIXED_ADVANCE_PC };
enum { END_SEQUENCE = 1, SET_ADDRESS, NVIDIA_INLINED_CALL = 144, NVIDIA_SET_FUNCTION_NAME };

/* Reading past the end gives zeros, and sets `failed`. */
typedef struct {
    cg_bytes rest;
    bool failed;
} cursor;

typedef struct {
    uint64_t address, file, line;
    uint64_t caller;   /* the row of the inlined call, counted from 1 in its sequence, or 0 */
    uint64_t function; /* an offset among the unit's names */
} row;

typedef struct {
    uint8_t instruction_size, line_range, opcode_base;
    int line_base;
    cg_bytes operand_counts, folders, files;
    cg_bytes names;
    cursor program;
} unit;

typedef struct {
    row *rows;
    size_t count, capacity;
} sequence;

static cg_bytes take(cursor *from, uint64_t size) {
    cg_bytes part = cg_slice(from->rest, 0, size);
    from->failed |= !part.data;
    from->rest = part.data ? cg_slice(from->rest, size, from->rest.size - size) : (cg_bytes){0};
    return part;
}

static uint64_t take_number(cursor *from, size_t size) {
    return cg_field(take(from, size), 0, size);
}

static uint64_t take_leb128(cursor *from, bool is_signed) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint64_t byte = take_number(from, 1);
        value |= (byte & 0x7f) << shift;
        if (byte & 0x80)
            continue;
        return is_signed && byte & 0x40 && shift < 57 ? value | UINT64_MAX << (shift + 7) : value;
    }
    from->failed = true;
    return 0;
}

/* Returns NULL for the empty string that ends a list. */
static const char *take_name(cursor *from) {
    const char *name = cg_elf_string(from->rest, 0);
    take(from, name ? strlen(name) + 1 : UINT64_MAX);
    return name && *name ? name : NULL;
}

static cg_source_place take_file(cursor *from, uint64_t *folder) {
    cg_source_place place = {.file = take_name(from)};
    if (!place.file)
        return place;
    *folder = take_leb128(from, false);
    take_leb128(from, false); /* its time */
    place.file_size = take_leb128(from, false);
    return place;
}

static bool take_unit(cursor *table, cg_bytes strings, bool is_first, unit *to) {
    cursor content = {take(table, take_number(table, 4))};
    uint64_t version = take_number(&content, 2);
    cursor header = {take(&content, take_number(&content, 4))};
    to->program = content;
    to->instruction_size = (uint8_t)take_number(&header, 1);
    take(&header, version == 4 ? 2 : 1); /* operations per instruction, and is_stmt */
    to->line_base = ((int)take_number(&header, 1) ^ 0x80) - 0x80;
    to->line_range = (uint8_t)take_number(&header, 1);
    to->opcode_base = (uint8_t)take_number(&header, 1);
    to->operand_counts = take(&header, (uint64_t)to->opcode_base - 1);
    to->folders = header.rest;
    while (take_name(&header))
        continue;
    to->files = header.rest;
    for (uint64_t folder; take_file(&header, &folder).file;)
        continue;
    /* NVIDIA adds where this unit's names start in .debug_str. Its linker leaves that at 0, which
     * would give a later unit the names of the first. */
    uint64_t start = cg_field(header.rest, 0, 4);
    to->names = start || is_first ? cg_slice(strings, start, strings.size - start) : (cg_bytes){0};
    return !header.failed && version >= 2 && version <= 4 && to->line_range;
}

static cg_source_place place_of(const unit *in, const row *one) {
    cursor files = {in->files};
    cursor folders = {in->folders};
    cg_source_place place = {0};
    uint64_t folder = 0;
    for (uint64_t i = 0; i < one->file && (i == 0 || place.file); i++)
        place = take_file(&files, &folder);
    for (uint64_t i = 0; i < folder && (i == 0 || place.folder); i++)
        place.folder = take_name(&folders);
    if (cg_starts_with(place.file, "/"))
        place.folder = NULL;
    place.function = one->caller ? cg_elf_string(in->names, one->function) : NULL;
    place.line = one->line <= INT_MAX ? (int)one->line : 0;
    return place;
}

/* Of several rows for one address, the last is the innermost. */
static bool list_lines(const unit *in, const sequence *all, uint64_t address,
                       cg_inlined_lines *lines) {
    size_t number = all->count;
    while (all->rows[number - 1].address > address)
        number--;
    while (number && lines->count < CG_MAX_INLINED_CALLS) {
        const row *one = &all->rows[number - 1];
        lines->places[lines->count] = place_of(in, one);
        if (!lines->places[lines->count++].file || one->caller >= number)
            return false;
        number = one->caller;
    }
    return true;
}

static bool add_row(sequence *all, row one) {
    if (all->count == all->capacity) {
        size_t capacity = all->capacity ? 2 * all->capacity : 256;
        row *grown = capacity <= MAX_ROWS ? realloc(all->rows, capacity * sizeof one) : NULL;
        if (!grown)
            return false;
        all->rows = grown;
        all->capacity = capacity;
    }
    all->rows[all->count++] = one;
    return true;
}

typedef enum { CHANGES_STATE, ADDS_ROW, ENDS_SEQUENCE } effect;

static effect run_extended(cursor *program, row *state) {
    cursor operation = {take(program, take_leb128(program, false))};
    uint64_t opcode = take_number(&operation, 1);
    if (opcode == SET_ADDRESS)
        state->address = take_number(&operation, 8);
    if (opcode == NVIDIA_INLINED_CALL)
        state->caller = take_leb128(&operation, false);
    if (opcode == NVIDIA_INLINED_CALL || opcode == NVIDIA_SET_FUNCTION_NAME)
        state->function = take_leb128(&operation, false);
    program->failed |= operation.failed;
    return opcode == END_SEQUENCE ? ENDS_SEQUENCE : CHANGES_STATE;
}

static effect run_opcode(unit *in, row *state) {
    cursor *program = &in->program;
    uint64_t opcode = take_number(program, 1);
    if (opcode >= in->opcode_base) {
        uint64_t special = opcode - in->opcode_base;
        state->address += special / in->line_range * in->instruction_size;
        state->line += (uint64_t)in->line_base + special % in->line_range;
        return ADDS_ROW;
    }
    switch (opcode) {
    case EXTENDED:
        return run_extended(program, state);
    case COPY:
        return ADDS_ROW;
    case ADVANCE_PC:
        state->address += take_leb128(program, false) * in->instruction_size;
        break;
    case ADVANCE_LINE:
        state->line += take_leb128(program, true);
        break;
    case SET_FILE:
        state->file = take_leb128(program, false);
        break;
    case CONST_ADD_PC:
        state->address += (uint64_t)(255 - in->opcode_base) / in->line_range * in->instruction_size;
        break;
    case FIXED_ADVANCE_PC:
        state->address += take_number(program, 2);
        break;
    default:
        for (uint64_t i = cg_field(in->operand_counts, opcode - 1, 1); i > 0; i--)
            take_leb128(program, false);
    }
    return CHANGES_STATE;
}

static bool search_unit(unit *in, uint64_t address, sequence *all, cg_inlined_lines *lines) {
    const row start = {.file = 1, .line = 1};
    row state = start;
    all->count = 0;
    while (in->program.rest.size) {
        effect result = run_opcode(in, &state);
        if (in->program.failed || (result == ADDS_ROW && !add_row(all, state)))
            return false;
        if (result != ENDS_SEQUENCE)
            continue;
        if (all->count && all->rows[0].address <= address && address < state.address)
            return list_lines(in, all, address, lines);
        state = start;
        all->count = 0;
    }
    return all->count == 0;
}

bool cg_find_lines(const cg_elf *cubin, uint64_t address, cg_inlined_lines *lines) {
    cursor table = {cg_elf_named_content(cubin, ".debug_line")};
    cg_bytes strings = cg_elf_named_content(cubin, ".debug_str");
    sequence all = {0};
    bool is_valid = true;
    lines->count = 0;
    for (bool is_first = true; is_valid && table.rest.size && lines->count == 0; is_first = false) {
        unit one;
        is_valid =
            take_unit(&table, strings, is_first, &one) && search_unit(&one, address, &all, lines);
    }
    free(all.rows);
    if (!is_valid)
        lines->count = 0;
    return is_valid;
}
