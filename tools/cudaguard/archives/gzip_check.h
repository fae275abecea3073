/* Verifies a gzip file's checksum and length. libarchive skips them, so it would pass on corrupt
 * data as if it were sound. A zeroed check is ready. */
#pragma once

#include "archives/stream.h"

typedef struct {
    /* The latest input, by position modulo the size. libarchive reads up to two blocks ahead. */
    unsigned char recent[4 * CG_STREAM_BLOCK_SIZE];
    uint64_t input_length;
    size_t headers;
    uint32_t checksum, output_length;
} cg_gzip_check;

void cg_add_gzip_input(cg_gzip_check *check, cg_bytes compressed);
void cg_add_gzip_output(cg_gzip_check *check, cg_bytes plain);

/* `end` is the position after the last trailer. Concatenated gzip files are never called corrupt,
 * because libarchive does not say where each one's output starts. */
bool cg_is_gzip_corrupt(const cg_gzip_check *check, uint64_t end);
