#include "core/stack/python_lines.h"

#include <limits.h>

/* Up to 3.9: pairs that advance the offset and then the line. */
static int64_t from_increments(cg_bytes table, int64_t line, size_t offset) {
    size_t position = 0;
    for (size_t i = 0; i + 1 < table.size; i += 2) {
        position += table.data[i];
        if (position > offset)
            break;
        line += (int8_t)table.data[i + 1];
    }
    return line;
}

/* 3.10: pairs that give a range's length and its change of line. */
static int64_t from_ranges(cg_bytes table, int64_t line, size_t offset) {
    size_t end = 0;
    for (size_t i = 0; i + 1 < table.size; i += 2) {
        bool has_line = table.data[i + 1] != 0x80;
        line += has_line ? (int8_t)table.data[i + 1] : 0;
        end += table.data[i];
        if (end > offset)
            return has_line ? line : 0;
    }
    return 0;
}

static int64_t signed_varint(cg_bytes table, size_t start) {
    uint64_t value = 0;
    for (size_t i = 0; i < 6 && start + i < table.size; i++) {
        value |= (uint64_t)(table.data[start + i] & 63) << (6 * i);
        if (!(table.data[start + i] & 64))
            break;
    }
    return value & 1 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
}

/* From 3.11: entries whose first byte has its top bit set, a form and a length. */
static int64_t from_locations(cg_bytes table, int64_t line, size_t offset) {
    enum { ONE_LINE_0 = 10, ONE_LINE_2 = 12, NO_COLUMNS = 13, LONG = 14, NO_LINE = 15 };
    size_t end = 0;
    for (size_t i = 0; i < table.size; i++) {
        if (!(table.data[i] & 0x80))
            continue;
        int form = table.data[i] >> 3 & 15;
        if (form == NO_COLUMNS || form == LONG)
            line += signed_varint(table, i + 1);
        else if (form >= ONE_LINE_0 && form <= ONE_LINE_2)
            line += form - ONE_LINE_0;
        end += (size_t)((table.data[i] & 7) + 1) * 2;
        if (end > offset)
            return form == NO_LINE ? 0 : line;
    }
    return 0;
}

int cg_python_line(int minor, cg_bytes table, int first_line, size_t offset) {
    int64_t line = minor < 10    ? from_increments(table, first_line, offset)
                   : minor == 10 ? from_ranges(table, first_line, offset)
                                 : from_locations(table, first_line, offset);
    return line > 0 && line <= INT_MAX ? (int)line : 0;
}
