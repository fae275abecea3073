#include "log/decoder.h"

#include <errno.h>
#include <iconv.h>
#include <stdlib.h>

#define SAMPLE_SIZE 256
#define MAX_CHARACTER_SIZE 4

typedef struct {
    const char *mark;
    size_t mark_size;
    const char *name; /* for iconv; NULL if there is nothing to convert */
} encoding;

/* The mark of UTF-32LE starts with that of UTF-16LE, so it comes first. The last row always fits.
 */
static const encoding encodings[] = {
    {"\xff\xfe\0\0", 4, "UTF-32LE"}, {"\0\0\xfe\xff", 4, "UTF-32BE"}, {"\xff\xfe", 2, "UTF-16LE"},
    {"\xfe\xff", 2, "UTF-16BE"},     {"\xef\xbb\xbf", 3, NULL},       {"", 0, NULL}};

struct cg_decoder {
    cg_stream *stream;
    const encoding *encoding;
    iconv_t converter;
    size_t mark_left; /* bytes that are still to be skipped */
    size_t pending;   /* bytes in `input` of a character that the next block completes */
    bool is_invalid;
    char input[MAX_CHARACTER_SIZE + CG_STREAM_BLOCK_SIZE];
    char output[2 * CG_STREAM_BLOCK_SIZE]; /* two bytes of UTF-16 make at most three of UTF-8 */
};

/* In UTF-16, every other byte of ASCII text is zero. */
static bool has_alternating_zeros(cg_bytes start) {
    size_t zeros[2] = {0, 0};
    size_t size = start.size < SAMPLE_SIZE ? start.size : SAMPLE_SIZE;
    for (size_t i = 0; i < size; i++)
        zeros[i % 2] += start.data[i] == 0;
    return (zeros[0] > size / 4 && zeros[1] < size / 8) ||
           (zeros[1] > size / 4 && zeros[0] < size / 8);
}

static const encoding *encoding_of(cg_bytes start) {
    const encoding *found = encodings;
    while (start.size < found->mark_size || memcmp(start.data, found->mark, found->mark_size) != 0)
        found++;
    return found;
}

bool cg_has_byte_order_mark(cg_bytes start) {
    return encoding_of(start)->mark_size > 0;
}

cg_decoder *cg_open_decoder(cg_stream *stream) {
    cg_bytes start = cg_peek_block(stream);
    const encoding *found = encoding_of(start);
    if (!found->mark_size && has_alternating_zeros(start)) {
        cg_fail_stream(stream, "it looks like UTF-16 without a byte order mark. Convert it first: "
                               "iconv -f UTF-16LE -t UTF-8 (or -f UTF-16BE)");
        return NULL;
    }
    cg_decoder *decoder = calloc(1, sizeof *decoder);
    if (!decoder) {
        cg_fail_stream(stream, "memory ran out");
        return NULL;
    }
    decoder->stream = stream;
    decoder->encoding = found;
    decoder->mark_left = found->mark_size;
    if (found->name && (decoder->converter = iconv_open("UTF-8", found->name)) == (iconv_t)-1) {
        cg_fail_stream(stream, "it is %s, which this system's iconv cannot convert", found->name);
        free(decoder);
        return NULL;
    }
    return decoder;
}

static cg_bytes convert(cg_decoder *decoder, cg_bytes block) {
    char *in = decoder->input;
    char *out = decoder->output;
    size_t in_left = decoder->pending + block.size;
    size_t out_left = sizeof decoder->output;
    memcpy(in + decoder->pending, block.data, block.size);
    while (iconv(decoder->converter, &in, &in_left, &out, &out_left) == (size_t)-1 &&
           errno == EILSEQ) {
        decoder->is_invalid = true;
        in += decoder->encoding->mark_size; /* the mark is one code unit */
        in_left -= decoder->encoding->mark_size;
    }
    memmove(decoder->input, in, in_left);
    decoder->pending = in_left;
    return (cg_bytes){(unsigned char *)decoder->output, (size_t)(out - decoder->output)};
}

cg_bytes cg_decode_block(cg_decoder *decoder) {
    for (cg_bytes block; (block = cg_read_block(decoder->stream)).size > 0;) {
        block = (cg_bytes){block.data + decoder->mark_left, block.size - decoder->mark_left};
        decoder->mark_left = 0;
        block = decoder->encoding->name ? convert(decoder, block) : block;
        if (block.size > 0)
            return block;
    }
    decoder->is_invalid |= decoder->pending > 0;
    return (cg_bytes){0};
}

void cg_close_decoder(cg_decoder *decoder) {
    if (decoder->is_invalid)
        cg_fail_stream(decoder->stream, "its %s text is cut off or corrupt",
                       decoder->encoding->name);
    if (decoder->encoding->name)
        iconv_close(decoder->converter);
    free(decoder);
}
