/* A gate keeps short sections of code from overlapping with a rare event, such as a fork. It works
 * like a read-write lock, but every wait has a time-out, so it cannot cause a hang. A zeroed gate
 * is open. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

typedef struct {
    atomic_int inside;
    atomic_int closers;
} cg_gate;

/* Returns false, without entering, while the gate is closed. */
bool cg_gate_try_enter(cg_gate *gate);
/* Waits for the gate to open, and enters. After the time-out, it enters even if the gate is
 * closed. */
void cg_gate_enter(cg_gate *gate);
void cg_gate_leave(cg_gate *gate);

/* Closes the gate, and waits until the threads inside have left or the time-out passes. Calls may
 * be nested. */
void cg_gate_close(cg_gate *gate);
void cg_gate_open(cg_gate *gate);

/* Call this in a forked child, where the other threads no longer exist. */
void cg_gate_reset(cg_gate *gate);
