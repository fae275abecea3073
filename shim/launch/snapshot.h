/* Device memory is lost after an assertion, so what a known kernel checks is copied to the host
 * just before its launch. The copy is looked at only if that launch is not seen to succeed. */
#pragma once

#include "core/probe/values.h"
#include "state/call.h"

typedef struct cg_snapshot cg_snapshot;

/* Returns NULL if the kernel is unknown, the setting is 0, or its stream is capturing or busy. */
cg_snapshot *cg_take_snapshot(const cg_call *call);

/* The first operand that holds a bad value. Both accept NULL. */
cg_values cg_read_snapshot(const cg_snapshot *snapshot);
void cg_free_snapshot(cg_snapshot *snapshot);
