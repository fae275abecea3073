/* The layout and the checksum are those of RFC 1952. */
#include "archives/gzip_check.h"

#include <zlib.h>

#define HEADER_SIZE 10
#define TRAILER_SIZE 8

static uint32_t input_at(const cg_gzip_check *check, uint64_t position, unsigned size) {
    uint32_t value = 0;
    for (unsigned i = 0; i < size; i++)
        value |= (uint32_t)check->recent[(position + i) % sizeof check->recent] << 8 * i;
    return value;
}

/* Tests the magic number, the method, the reserved flags and the extra flags. */
static bool is_header_at(const cg_gzip_check *check, uint64_t position) {
    return input_at(check, position, 1) == 0x1f &&
           (input_at(check, position, 4) & 0xe0ffffff) == 0x088b1f &&
           input_at(check, position + 8, 1) <= 4;
}

void cg_add_gzip_input(cg_gzip_check *check, cg_bytes compressed) {
    for (size_t i = 0; i < compressed.size; i++) {
        check->recent[check->input_length++ % sizeof check->recent] = compressed.data[i];
        if (check->input_length >= HEADER_SIZE)
            check->headers += is_header_at(check, check->input_length - HEADER_SIZE);
    }
}

void cg_add_gzip_output(cg_gzip_check *check, cg_bytes plain) {
    check->checksum = (uint32_t)crc32(check->checksum, plain.data, (uInt)plain.size);
    check->output_length += (uint32_t)plain.size;
}

bool cg_is_gzip_corrupt(const cg_gzip_check *check, uint64_t end) {
    return check->headers <= 1 &&
           (input_at(check, end - TRAILER_SIZE, 4) != check->checksum ||
            input_at(check, end - TRAILER_SIZE + 4, 4) != check->output_length);
}
