#include "log/notebook.h"

#include <jansson.h>
#include <stdio.h>

#define MAX_SIZE ((size_t)CG_MAX_NOTEBOOK_MIB << 20)
#define WHITE_SPACE " \t\r\n"

/* The text is kept as it is parsed, because it may turn out to be a log of JSON lines. */
typedef struct {
    cg_decoder *decoder;
    cg_buffer text;
    size_t parsed;
    bool has_run_out;
} input;

/* Jansson does not record where a value stands. It keeps the members' order, though, so a walk of
 * the document meets the strings in the same order as a pass over the text. */
typedef struct {
    const char *cursor;
    cg_buffer outputs;
} extraction;

static bool starts_with_member(cg_bytes start, const char *const *names) {
    char head[128] = "";
    char name[16];
    char quote;
    memcpy(head, start.data, start.size < sizeof head ? start.size : sizeof head - 1);
    return sscanf(head, " { \"%15[a-z_]%c", name, &quote) == 2 && quote == '"' &&
           cg_any(cg_equal, name, names);
}

bool cg_may_be_notebook(cg_bytes start) {
    static const char *const members[] = {"cells", "metadata", "nbformat", "nbformat_minor", NULL};
    return start.size > 0 && starts_with_member(start, members);
}

static bool read_more(input *in) {
    cg_bytes block = in->text.length > MAX_SIZE ? (cg_bytes){0} : cg_decode_block(in->decoder);
    if (block.size > 0)
        cg_buffer_append(&in->text, (const char *)block.data, block.size);
    return block.size > 0 && !in->text.failed;
}

static size_t feed_jansson(void *buffer, size_t size, void *context) {
    input *in = context;
    if (in->parsed == in->text.length && !read_more(in)) {
        in->has_run_out = true;
        return 0;
    }
    size = size < in->text.length - in->parsed ? size : in->text.length - in->parsed;
    memcpy(buffer, in->text.data + in->parsed, size);
    in->parsed += size;
    return size;
}

/* Copies the file's line ends up to the next string, so that line numbers are the file's. */
static void pass_string(extraction *state) {
    const char *at = state->cursor;
    for (; *at != '"'; at++)
        if (*at == '\n')
            cg_buffer_puts(&state->outputs, "\n");
    for (at++; *at != '"'; at++)
        at += *at == '\\';
    state->cursor = at + 1;
}

/* A carriage return separates the lines of an output without counting as a line of the file. */
static void put_output(cg_buffer *outputs, const json_t *string) {
    size_t start = outputs->length;
    cg_buffer_append(outputs, json_string_value(string), json_string_length(string));
    cg_buffer_puts(outputs, "\r");
    for (size_t i = start; i < outputs->length; i++)
        if (outputs->data[i] == '\n')
            outputs->data[i] = '\r';
}

static void extract_outputs(extraction *state, json_t *value, bool is_output) {
    if (json_is_string(value)) {
        pass_string(state);
        if (is_output)
            put_output(&state->outputs, value);
    }
    for (size_t i = 0; i < json_array_size(value); i++)
        extract_outputs(state, json_array_get(value, i), is_output);
    bool is_cell = json_object_get(value, "cell_type");
    for (void *member = json_object_iter(value); member;
         member = json_object_iter_next(value, member)) {
        pass_string(state);
        extract_outputs(state, json_object_iter_value(member),
                        is_output ||
                            (is_cell && cg_equal(json_object_iter_key(member), "outputs")));
    }
}

static void scan_outputs(cg_scanner *scanner, json_t *notebook, const input *in,
                         cg_stream *stream) {
    extraction state = {in->text.data};
    extract_outputs(&state, notebook, false);
    if (state.outputs.failed)
        cg_fail_stream(stream, "memory ran out");
    cg_scan(scanner, (cg_bytes){(unsigned char *)state.outputs.data, state.outputs.length});
    cg_buffer_free(&state.outputs);
}

static bool is_whole_notebook(const json_t *document) {
    const json_t *cells = json_object_get(document, "cells");
    return json_is_array(cells) && (json_object_get(document, "nbformat") ||
                                    json_object_get(json_array_get(cells, 0), "cell_type"));
}

/* Logs start with "metadata" too, so that name alone does not show a notebook that was cut off. */
static bool is_broken_notebook(const input *in) {
    static const char *const members[] = {"cells", "nbformat", "nbformat_minor", NULL};
    cg_bytes text = {(unsigned char *)in->text.data, in->text.length};
    return (in->has_run_out && starts_with_member(text, members)) ||
           cg_contains(in->text.data, "\"cell_type\"") ||
           cg_contains(in->text.data, "\"nbformat\"");
}

bool cg_scan_notebook(cg_json_lines *lines, cg_bytes start, cg_decoder *decoder,
                      cg_stream *stream) {
    input in = {decoder};
    cg_buffer_append(&in.text, (const char *)start.data, start.size);
    json_error_t error;
    json_t *document = json_load_callback(feed_jansson, &in,
                                          JSON_DISABLE_EOF_CHECK | JSON_REJECT_DUPLICATES |
                                              JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL,
                                          &error);
    bool is_notebook =
        in.text.failed || (document ? is_whole_notebook(document) : is_broken_notebook(&in));
    while (is_notebook && document && read_more(&in))
        continue;
    size_t end = (size_t)error.position;
    if (in.text.failed)
        cg_fail_stream(stream, "memory ran out");
    else if (!is_notebook)
        cg_scan_lines(lines, (cg_bytes){(unsigned char *)in.text.data, in.text.length});
    else if (in.text.length > MAX_SIZE)
        cg_fail_stream(stream, "it is a notebook larger than %d MiB, the most that is read",
                       CG_MAX_NOTEBOOK_MIB);
    else if (!document)
        cg_fail_stream(stream, "it is a notebook that is cut off or corrupt (line %d: %s)",
                       error.line, error.text);
    else if (end + strspn(in.text.data + end, WHITE_SPACE) < in.text.length)
        cg_fail_stream(stream, "it is a notebook that is corrupt (other text follows its JSON)");
    else
        scan_outputs(lines->scanner, document, &in, stream);
    json_decref(document);
    cg_buffer_free(&in.text);
    return is_notebook;
}
