#include "log/decoder.h"

#include <ctype.h>

#include "core/base/buffer.h"

#define SAMPLE 256

static void detect_encoding(cg_decoder *decoder, cg_bytes block) {
    size_t zeros[2] = {0, 0};
    size_t sample = block.size < SAMPLE ? block.size : SAMPLE;
    for (size_t i = 0; i < sample; i++)
        zeros[i % 2] += block.data[i] == 0;
    if (sample >= 2 && (memcmp(block.data, "\xff\xfe", 2) == 0 ||
                        (zeros[1] > sample / 4 && zeros[0] < sample / 8)))
        decoder->encoding = CG_UTF16_LITTLE;
    else if (sample >= 2 && (memcmp(block.data, "\xfe\xff", 2) == 0 ||
                             (zeros[0] > sample / 4 && zeros[1] < sample / 8)))
        decoder->encoding = CG_UTF16_BIG;
}

static size_t from_utf16(cg_decoder *decoder, cg_bytes block, char *out) {
    size_t length = 0;
    for (size_t i = 0; i < block.size; i++) {
        decoder->has_odd_byte = !decoder->has_odd_byte;
        if (decoder->has_odd_byte) {
            decoder->odd_byte = block.data[i];
            continue;
        }
        uint32_t unit = decoder->encoding == CG_UTF16_BIG
                            ? (uint32_t)decoder->odd_byte << 8 | block.data[i]
                            : (uint32_t)block.data[i] << 8 | decoder->odd_byte;
        if (unit < 0x80)
            out[length++] = (char)unit;
        else if ((unit & 0xfc00) == 0xd800)
            decoder->high_surrogate = unit & 0x3ff;
        else
            length +=
                cg_encode_utf8((unit & 0xfc00) == 0xdc00
                                   ? 0x10000 + (decoder->high_surrogate << 10 | (unit & 0x3ff))
                                   : unit,
                               out + length);
    }
    return length;
}

static bool looks_like_notebook(const char *text, size_t length) {
    size_t at = 0;
    while (at < length && (isspace((unsigned char)text[at]) || (unsigned char)text[at] > 0x7f))
        at++;
    return at < length && text[at] == '{' && memmem(text, length, "\"cell_type\"", 11) &&
           memmem(text, length, "\"cells\"", 7);
}

/* Returns the character that a byte inside a string completes, or 0. A line end in an output
 * becomes a carriage return, which parts lines without counting as one. */
static char read_string_byte(cg_decoder *decoder, char byte) {
    if (decoder->hex_left) {
        decoder->hex = decoder->hex << 4 | (uint32_t)((byte & 15) + (byte > '9' ? 9 : 0));
        decoder->hex_left--;
        return (char)(decoder->hex_left      ? 0
                      : decoder->hex == '\n' ? '\r'
                      : decoder->hex < 0x80  ? decoder->hex
                                             : '?');
    }
    if (decoder->in_escape) {
        decoder->in_escape = false;
        decoder->hex = 0;
        decoder->hex_left = byte == 'u' ? 4 : 0;
        return (char)(byte == 'u'                  ? 0
                      : byte == 'n' || byte == 'r' ? '\r'
                      : byte == 't' || byte == 'b' ? ' '
                                                   : byte);
    }
    decoder->in_escape = byte == '\\';
    decoder->in_string = byte != '"';
    if (decoder->in_string && decoder->key_length < sizeof decoder->key)
        decoder->key[decoder->key_length++] = byte;
    if (!decoder->in_string)
        decoder->after_outputs_key =
            decoder->key_length == 7 && memcmp(decoder->key, "outputs", 7) == 0;
    return (char)(decoder->in_escape ? 0 : decoder->in_string ? byte : '\r');
}

/* In place. The cells' source is left out, because code that names an error has not had it. */
static size_t keep_outputs(cg_decoder *decoder, char *text, size_t length) {
    size_t kept = 0;
    for (size_t i = 0; i < length; i++) {
        char byte = text[i];
        if (decoder->in_string) {
            char character = read_string_byte(decoder, byte);
            if (character && decoder->outputs_depth)
                text[kept++] = character;
        } else if (byte == '"') {
            decoder->in_string = true;
            decoder->key_length = 0;
        } else if (byte == '[' && decoder->depth < INT32_MAX) {
            decoder->depth++;
            if (decoder->after_outputs_key && !decoder->outputs_depth)
                decoder->outputs_depth = decoder->depth;
        } else if (byte == ']' && decoder->depth > 0) {
            decoder->outputs_depth =
                decoder->depth-- == decoder->outputs_depth ? 0 : decoder->outputs_depth;
        } else if (byte == '\n') {
            text[kept++] = byte;
        }
    }
    return kept;
}

size_t cg_decode(cg_decoder *decoder, cg_bytes block, char *out) {
    if (!decoder->started)
        detect_encoding(decoder, block);
    size_t length = block.size;
    if (decoder->encoding == CG_BYTES)
        memcpy(out, block.data, length);
    else
        length = from_utf16(decoder, block, out);
    if (!decoder->started)
        decoder->is_notebook = looks_like_notebook(out, length);
    decoder->started = true;
    return decoder->is_notebook ? keep_outputs(decoder, out, length) : length;
}
