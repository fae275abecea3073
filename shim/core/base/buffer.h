/* Text that grows. A zeroed buffer is empty. Once memory runs out, `failed` is set and later
 * writes are ignored, so a writer checks once, at the end. */
#pragma once

#include "core/base/common.h"

typedef struct {
    char *data; /* NUL-terminated, or NULL while empty */
    size_t length, capacity;
    bool failed;
} cg_buffer;

void cg_buffer_append(cg_buffer *buffer, const char *data, size_t length);
void cg_buffer_puts(cg_buffer *buffer, const char *text);
void cg_buffer_printf(cg_buffer *buffer, const char *format, ...) CG_PRINTF(2);

/* Appends text from the job, with control characters and invalid UTF-8 written as escapes, so
 * that it cannot drive a terminal or a CI runner. NULL appends nothing. */
void cg_buffer_put_printable(cg_buffer *buffer, const char *text);

/* Appends a quoted JSON string. Invalid UTF-8 becomes U+FFFD. */
void cg_buffer_put_json(cg_buffer *buffer, const char *text);

/* Appends JSON that a library wrote on one line, and escapes what cg_buffer_put_json would have:
 * JSON allows characters in a string that a terminal or a CI runner obeys. */
void cg_buffer_put_serialized_json(cg_buffer *buffer, const char *json);

/* Appends the text with U+FFFD in place of each byte that is not UTF-8. */
void cg_buffer_put_valid_utf8(cg_buffer *buffer, const char *text);

/* Appends the text as one word of a shell command, quoted only if it needs to be. */
void cg_buffer_put_shell_word(cg_buffer *buffer, const char *text);

void cg_buffer_free(cg_buffer *buffer);

/* Writes up to four bytes, and returns how many. */
size_t cg_encode_utf8(uint32_t character, char *out);
