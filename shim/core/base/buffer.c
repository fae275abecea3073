#include "core/base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static bool reserve(cg_buffer *buffer, size_t more) {
    if (buffer->failed)
        return false;
    if (buffer->capacity - buffer->length > more)
        return true;
    size_t capacity = (buffer->length + more) * 2 + 1024;
    char *data = realloc(buffer->data, capacity);
    if (!data) {
        buffer->failed = true;
        return false;
    }
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

void cg_buffer_append(cg_buffer *buffer, const char *data, size_t length) {
    if (!reserve(buffer, length))
        return;
    memcpy(buffer->data + buffer->length, data, length);
    buffer->length += length;
    buffer->data[buffer->length] = '\0';
}

void cg_buffer_puts(cg_buffer *buffer, const char *text) {
    cg_buffer_append(buffer, text, strlen(text));
}

void cg_buffer_printf(cg_buffer *buffer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    if (length < 0 || !reserve(buffer, (size_t)length))
        return;
    va_start(arguments, format);
    vsnprintf(buffer->data + buffer->length, (size_t)length + 1, format, arguments);
    va_end(arguments);
    buffer->length += (size_t)length;
}

/* Returns the length of the character at `text`, or 0 if it is not valid UTF-8. */
static size_t decode_utf8(const char *text, uint32_t *character) {
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    *character = bytes[0];
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
        return 0;
    size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    *character &= 0xffU >> (length + 1);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        *character = *character << 6 | (bytes[i] & 0x3f);
    }
    bool surrogate = *character >= 0xd800 && *character <= 0xdfff;
    return *character < smallest[length] || *character > 0x10ffff || surrogate ? 0 : length;
}

/* Control characters, those that break a line or reorder text, and those that XML forbids. */
static bool is_control(uint32_t character) {
    return character < 0x20 || (character >= 0x7f && character <= 0x9f) ||
           (character >= 0x2028 && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069) || character == 0xfffe ||
           character == 0xffff;
}

/* CI runners obey a line that starts with "::", or that has "##[" or "##vso[" anywhere. */
static bool completes_ci_command(const cg_buffer *buffer, uint32_t character) {
    if (!buffer->data)
        return false;
    const char *end = buffer->data + buffer->length;
    if (character == '[')
        return (buffer->length >= 2 && cg_equal(end - 2, "##")) ||
               (buffer->length >= 5 && cg_equal(end - 5, "##vso"));
    if (character != ':' || buffer->length == 0 || *--end != ':')
        return false;
    while (end > buffer->data && (end[-1] == ' ' || (unsigned char)end[-1] >= 0x80))
        end--;
    return end == buffer->data || end[-1] == '\n';
}

void cg_buffer_put_printable(cg_buffer *buffer, const char *text) {
    while (text && *text) {
        uint32_t character;
        size_t length = decode_utf8(text, &character);
        if (length == 0)
            cg_buffer_printf(buffer, "\\x%02x", (unsigned char)*text);
        else if (character == '\t')
            cg_buffer_puts(buffer, "    ");
        else if (is_control(character) || completes_ci_command(buffer, character))
            cg_buffer_printf(buffer, character < 0x80 ? "\\x%02x" : "\\u%04x", character);
        else
            cg_buffer_append(buffer, text, length);
        text += length ? length : 1;
    }
}

/* The length of the leading ASCII characters that never need an escape in JSON. */
static size_t plain_json_length(const char *text) {
    const unsigned char *end = (const unsigned char *)text;
    while (*end >= ' ' && *end <= '~' && *end != '"' && *end != '\\' && *end != '[')
        end++;
    return (size_t)((const char *)end - text);
}

static void put_json_escaped(cg_buffer *buffer, const char *text, bool escapes_quotes) {
    while (*text) {
        uint32_t character = ' ';
        size_t length = plain_json_length(text);
        if (length == 0)
            length = decode_utf8(text, &character);
        if (length == 0)
            cg_buffer_puts(buffer, "\\ufffd");
        else if (escapes_quotes && (character == '"' || character == '\\'))
            cg_buffer_printf(buffer, "\\%c", *text);
        else if (is_control(character) || (character == '[' && completes_ci_command(buffer, '[')))
            cg_buffer_printf(buffer, "\\u%04x", character);
        else
            cg_buffer_append(buffer, text, length);
        text += length ? length : 1;
    }
}

void cg_buffer_put_json(cg_buffer *buffer, const char *text) {
    cg_buffer_puts(buffer, "\"");
    put_json_escaped(buffer, text, true);
    cg_buffer_puts(buffer, "\"");
}

void cg_buffer_put_serialized_json(cg_buffer *buffer, const char *json) {
    put_json_escaped(buffer, json, false);
}

void cg_buffer_put_valid_utf8(cg_buffer *buffer, const char *text) {
    while (*text) {
        uint32_t character;
        size_t length = decode_utf8(text, &character);
        if (length)
            cg_buffer_append(buffer, text, length);
        else
            cg_buffer_puts(buffer, "\xef\xbf\xbd");
        text += length ? length : 1;
    }
}

void cg_buffer_put_shell_word(cg_buffer *buffer, const char *text) {
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=/.,:@%";
    const char *quote = *text && !text[strspn(text, plain)] ? "" : "'";
    cg_buffer_puts(buffer, quote);
    for (; *text; text++)
        cg_buffer_append(buffer, *text == '\'' ? "'\\''" : text, *text == '\'' ? 4 : 1);
    cg_buffer_puts(buffer, quote);
}

void cg_buffer_free(cg_buffer *buffer) {
    free(buffer->data);
    *buffer = (cg_buffer){0};
}

size_t cg_encode_utf8(uint32_t character, char *out) {
    size_t length = character < 0x80 ? 1 : character < 0x800 ? 2 : character < 0x10000 ? 3 : 4;
    for (size_t i = length - 1; i > 0; i--, character >>= 6)
        out[i] = (char)(0x80 | (character & 0x3f));
    out[0] = (char)(length == 1 ? character : (0xff00U >> length | character) & 0xff);
    return length;
}
