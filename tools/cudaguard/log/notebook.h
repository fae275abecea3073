/* Reads the outputs of a saved Jupyter notebook. The cells' source is left out, because code that
 * names an error has not had that error. */
#pragma once

#include "log/decoder.h"
#include "log/json_lines.h"

#define CG_MAX_NOTEBOOK_MIB 256

/* Whether the text starts a JSON object with one of the members that a notebook has. */
bool cg_may_be_notebook(cg_bytes start);

/* `start` is the block that has been read from the decoder. If the text is a notebook, this scans
 * its outputs, or fails the stream if it does not parse. Otherwise it scans what it has read as a
 * log and returns false, and the caller scans the rest. */
bool cg_scan_notebook(cg_json_lines *lines, cg_bytes start, cg_decoder *decoder, cg_stream *stream);
