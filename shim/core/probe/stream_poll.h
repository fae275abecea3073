/* Waiting for a stream without hanging, and without spoiling anyone's graph capture. */
#pragma once

#include "core/loader/driver.h"

enum { CG_WAIT_CAPTURING = -1, CG_WAIT_IMPOSSIBLE = -2 };

/* Polls until the stream is idle, for at most `limit` nanoseconds, and at least once. Returns
 * CUDA_SUCCESS, CUDA_ERROR_NOT_READY on a time-out, CUDA's error, or one of the values above. */
int cg_wait_for_stream(const cg_driver *driver, void *stream, uint64_t limit);

/* Queues a copy to pinned memory, unless that would disturb a capture. Returns as
 * cg_wait_for_stream does. */
int cg_copy_from_device(const cg_driver *driver, void *stream, void *to, const void *from,
                        size_t size);

/* Closed while a capture begins, so that none begins between a poll's check and its query. */
extern cg_gate cg_capture_gate;
