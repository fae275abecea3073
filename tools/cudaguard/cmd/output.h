/* Prints a subcommand's result on standard output. If memory ran out while the result was being
 * built, these functions say so instead, and return false. */
#pragma once

#include "findings/json.h"
#include "findings/list.h"

/* Frees the buffer. */
bool cg_print_buffer(cg_buffer *buffer);

/* Appends a JSON document of the findings that also has these members, and releases `members`. */
void cg_put_findings_json(cg_buffer *out, const cg_findings *findings, json_t *members);

/* Prints the same document. */
bool cg_print_findings_json(const cg_findings *findings, json_t *members);
