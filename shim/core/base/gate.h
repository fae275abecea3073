/* Keeps short sections apart from a rare event, such as a fork. Unlike a lock it cannot hang
 * anyone: every wait on it is bounded. A zeroed gate is open. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

typedef struct {
    atomic_int inside;
    atomic_int closers;
} cg_gate;

/* Returns false, without entering, while the gate is closed. */
bool cg_gate_try_enter(cg_gate *gate);
/* Waits a moment for the gate to open, then enters regardless. */
void cg_gate_enter(cg_gate *gate);
void cg_gate_leave(cg_gate *gate);

/* Closes the gate and waits a moment for those inside to leave. Closings nest. */
void cg_gate_close(cg_gate *gate);
void cg_gate_open(cg_gate *gate);

/* For a forked child, where the other threads are gone. */
void cg_gate_reset(cg_gate *gate);
