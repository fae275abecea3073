/* Reads a stream as text. Its byte order mark chooses the encoding: UTF-16 and UTF-32 become UTF-8,
 * and other bytes are passed on unchanged. */
#pragma once

#include "archives/stream.h"

typedef struct cg_decoder cg_decoder;

bool cg_has_byte_order_mark(cg_bytes start);

/* Returns NULL after failing the stream, as it does for UTF-16 without a byte order mark. */
cg_decoder *cg_open_decoder(cg_stream *stream);

/* Returns the next block, which is valid until the next call. It is empty at the end. Invalid
 * characters are skipped, and fail the stream when the decoder is closed. */
cg_bytes cg_decode_block(cg_decoder *decoder);

void cg_close_decoder(cg_decoder *decoder);
