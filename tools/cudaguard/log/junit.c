#include "log/junit.h"

#include <expat.h>

#include "core/base/buffer.h"

#define HEAD_SIZE 4096

typedef struct {
    cg_scanner *scanner;
    XML_Parser parser;
    cg_buffer text; /* is held back inside a test, until the test is seen to have failed */
    uint64_t line, scanned_line; /* of the file, at the end of `text` and before it */
    bool is_in_text, is_in_test, has_failed;
} report;

static const char *const failures[] = {"failure", "error", NULL};
static const char *const outputs[] = {"system-out", "system-err", NULL};

bool cg_is_junit_report(cg_bytes start) {
    char head[HEAD_SIZE] = "";
    if (start.size > 0)
        memcpy(head, start.data, start.size < sizeof head ? start.size : sizeof head - 1);
    const char *first = head + strspn(head, " \t\r\n");
    return cg_starts_with(first, "<testsuite") ||
           (cg_starts_with(first, "<?xml") && cg_contains(first, "<testsuite"));
}

static void scan_text(report *state) {
    cg_scan(state->scanner, (cg_bytes){(unsigned char *)state->text.data, state->text.length});
    state->text.length = 0;
    state->scanned_line = state->line;
}

/* Only the file's own lines end in a line feed, so that line numbers are the file's. */
static void put_text(report *state, const char *text, size_t length) {
    for (; state->line < XML_GetCurrentLineNumber(state->parser); state->line++)
        cg_buffer_puts(&state->text, "\n");
    size_t start = state->text.length;
    cg_buffer_append(&state->text, text, length);
    for (size_t i = start; i < state->text.length; i++)
        if (state->text.data[i] == '\n')
            state->text.data[i] = '\r';
    if (!state->is_in_test || state->has_failed)
        scan_text(state);
}

static void start_element(void *context, const char *name, const char **attributes) {
    report *state = context;
    bool is_failure = cg_any(cg_equal, name, failures);
    if (cg_equal(name, "testcase")) {
        state->is_in_test = true;
        state->has_failed = false;
    }
    state->has_failed |= is_failure;
    state->is_in_text |= is_failure || cg_any(cg_equal, name, outputs);
    for (; is_failure && *attributes; attributes += 2)
        if (cg_equal(attributes[0], "message"))
            put_text(state, attributes[1], strlen(attributes[1]));
    if (is_failure)
        put_text(state, "\n", 1);
}

static void end_element(void *context, const char *name) {
    report *state = context;
    if (cg_any(cg_equal, name, failures) || cg_any(cg_equal, name, outputs)) {
        put_text(state, "\n", 1);
        state->is_in_text = false;
    } else if (cg_equal(name, "testcase")) {
        state->is_in_test = false;
        state->text.length = 0;
        state->line = state->scanned_line;
    }
}

static void add_characters(void *context, const char *text, int length) {
    report *state = context;
    if (state->is_in_text)
        put_text(state, text, (size_t)length);
}

/* A document type can declare entities that expand without bound. No report needs that. */
static void refuse_doctype(void *context, const char *name, const char *system_id,
                           const char *public_id, int has_subset) {
    (void)name, (void)system_id, (void)public_id;
    if (has_subset)
        XML_StopParser(((report *)context)->parser, XML_FALSE);
}

/* `unparsed` is what is left of the block in which the parser stopped. */
static void scan_rest(report *state, cg_bytes unparsed, cg_decoder *decoder, cg_stream *stream) {
    put_text(state, "", 0);
    scan_text(state);
    cg_scan(state->scanner, unparsed);
    for (cg_bytes block; (block = cg_decode_block(decoder)).size > 0;)
        cg_scan(state->scanner, block);
    enum XML_Error error = XML_GetErrorCode(state->parser);
    if (error == XML_ERROR_ABORTED)
        cg_fail_stream(
            stream,
            "it is a JUnit report with declarations in its DOCTYPE, which cudaguard does not read");
    else
        cg_fail_stream(stream, "it is a JUnit report that is cut off or corrupt (line %lu: %s)",
                       (unsigned long)XML_GetCurrentLineNumber(state->parser),
                       XML_ErrorString(error));
}

void cg_scan_junit_report(cg_scanner *scanner, cg_bytes start, cg_decoder *decoder,
                          cg_stream *stream) {
    /* The decoder has converted the text, whatever its declaration says. */
    report state = {scanner, XML_ParserCreate("UTF-8"), .line = 1, .scanned_line = 1};
    if (!state.parser) {
        cg_fail_stream(stream, "memory ran out");
        return;
    }
    XML_SetUserData(state.parser, &state);
    XML_SetElementHandler(state.parser, start_element, end_element);
    XML_SetCharacterDataHandler(state.parser, add_characters);
    XML_SetStartDoctypeDeclHandler(state.parser, refuse_doctype);
    cg_count_as_text(scanner);
    XML_Index offset = 0;
    for (cg_bytes block = start;; block = cg_decode_block(decoder)) {
        if (XML_Parse(state.parser, (const char *)block.data, (int)block.size, block.size == 0) !=
            XML_STATUS_OK) {
            XML_Index stop = XML_GetCurrentByteIndex(state.parser);
            size_t parsed = stop > offset && block.size ? (size_t)(stop - offset) : 0;
            scan_rest(&state, parsed ? (cg_bytes){block.data + parsed, block.size - parsed} : block,
                      decoder, stream);
            break;
        }
        if (block.size == 0)
            break;
        offset += (XML_Index)block.size;
    }
    if (state.text.failed)
        cg_fail_stream(stream, "memory ran out");
    cg_buffer_free(&state.text);
    XML_ParserFree(state.parser);
}
