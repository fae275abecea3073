/* Builds the command's JSON documents with Jansson. Each function returns a new reference, or NULL
 * if memory has run out. */
#pragma once

#include <jansson.h>

#include "core/report/finding.h"

/* A document of the current format, with errors before notes. Callers may add members. */
json_t *cg_findings_document(cg_finding *const *findings, size_t count);

/* A string in which bytes that are not UTF-8 have become U+FFFD. NULL gives NULL. */
json_t *cg_json_text(const char *text);

/* A frame, as in a finding. An unknown one gives NULL. */
json_t *cg_json_frame(const cg_frame *frame);

/* Appends the document and a newline, and releases it. NULL marks the buffer as failed. */
void cg_put_document(cg_buffer *out, json_t *document);
