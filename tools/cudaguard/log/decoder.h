/* Turns a log as people have it into plain bytes: UTF-16 becomes UTF-8, and of a saved notebook
 * only the outputs are kept. Line ends stay where they are, so line numbers are the file's. */
#pragma once

#include "core/base/files.h"

/* Zeroed, it is ready for a log's first block, from which it tells the format. */
typedef struct {
    bool started;
    enum { CG_BYTES, CG_UTF16_LITTLE, CG_UTF16_BIG } encoding;
    bool has_odd_byte;
    unsigned char odd_byte;
    uint32_t high_surrogate;

    bool is_notebook, in_string, in_escape, after_outputs_key;
    int depth, outputs_depth, hex_left;
    uint32_t hex;
    char key[8];
    size_t key_length;
} cg_decoder;

/* `out` needs room for twice the block, and 4 bytes. Returns how many it got. */
size_t cg_decode(cg_decoder *decoder, cg_bytes block, char *out);
