/* Reads a JUnit XML report: the failures, and the output of the suites and of the tests that
 * failed. A test that passed or was skipped is left out, because it may print the error that it
 * expects. */
#pragma once

#include "log/decoder.h"
#include "log/scanner.h"

bool cg_is_junit_report(cg_bytes start);

/* `start` is the block that has been read from the decoder. If the XML is not well formed, this
 * fails the stream, and scans the rest as plain text. */
void cg_scan_junit_report(cg_scanner *scanner, cg_bytes start, cg_decoder *decoder,
                          cg_stream *stream);
