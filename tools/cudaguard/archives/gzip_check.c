/* The layout and the checksum are those of RFC 1952. */
#include "archives/gzip_check.h"

#define HEADER_SIZE 10
#define TRAILER_SIZE 8
#define POLYNOMIAL 0xedb88320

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

/* Row N gives the effect of a byte that N more bytes follow, so that a step takes eight bytes. */
static uint32_t crc_table[8][256];

static void fill_crc_table(void) {
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t crc = byte;
        for (size_t row = 0; row < CG_COUNT(crc_table); row++) {
            for (int bit = 0; bit < 8; bit++)
                crc = crc >> 1 ^ (crc & 1 ? POLYNOMIAL : 0);
            crc_table[row][byte] = crc;
        }
    }
}

void cg_add_gzip_output(cg_gzip_check *check, cg_bytes plain) {
    if (!crc_table[0][1])
        fill_crc_table();
    uint32_t crc = ~check->checksum;
    size_t at = 0;
    for (uint64_t bytes; at + sizeof bytes <= plain.size; at += sizeof bytes) {
        memcpy(&bytes, plain.data + at, sizeof bytes);
        bytes ^= crc;
        crc = 0;
#pragma GCC unroll 8
        for (unsigned i = 0; i < 8; i++)
            crc ^= crc_table[7 - i][bytes >> 8 * i & 0xff];
    }
    for (; at < plain.size; at++)
        crc = crc >> 8 ^ crc_table[0][(crc ^ plain.data[at]) & 0xff];
    check->checksum = ~crc;
    check->output_length += (uint32_t)plain.size;
}

bool cg_is_gzip_corrupt(const cg_gzip_check *check, uint64_t end) {
    return check->headers <= 1 &&
           (input_at(check, end - TRAILER_SIZE, 4) != check->checksum ||
            input_at(check, end - TRAILER_SIZE + 4, 4) != check->output_length);
}
