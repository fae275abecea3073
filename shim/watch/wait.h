/* Waiting for a stream without hanging, and without spoiling anyone's graph capture. */
#pragma once

#include "real/driver.h"

enum { CG_WAIT_CAPTURING = -1, CG_WAIT_IMPOSSIBLE = -2 };

/* Polls until the stream is idle, for at most `limit` nanoseconds, and at least once. Returns
 * CG_SUCCESS, CG_ERROR_NOT_READY on a time-out, CUDA's error, or one of the values above. */
int cg_wait_for_stream(const cg_driver *driver, void *stream, uint64_t limit);

/* Whether work on this stream is captured, or would disturb a capture. */
bool cg_is_capturing(const cg_driver *driver, void *stream);

/* Closed while a capture begins, so that none begins between a poll's check and its query. */
extern cg_gate cg_capture_gate;
