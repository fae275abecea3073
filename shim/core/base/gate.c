#include "core/base/gate.h"

#include "core/base/clock.h"

#define TIMEOUT (500 * CG_MILLISECOND)
#define PAUSE (20 * CG_MICROSECOND)

bool cg_gate_try_enter(cg_gate *gate) {
    gate->inside++;
    if (gate->closers == 0)
        return true;
    gate->inside--;
    return false;
}

void cg_gate_enter(cg_gate *gate) {
    if (cg_gate_try_enter(gate))
        return;
    for (uint64_t start = cg_now(); cg_now() - start < TIMEOUT; cg_sleep(PAUSE))
        if (cg_gate_try_enter(gate))
            return;
    gate->inside++;
}

void cg_gate_leave(cg_gate *gate) {
    gate->inside--;
}

void cg_gate_close(cg_gate *gate) {
    gate->closers++;
    for (uint64_t start = cg_now(); gate->inside > 0 && cg_now() - start < TIMEOUT;)
        cg_sleep(PAUSE);
}

void cg_gate_open(cg_gate *gate) {
    gate->closers--;
}

void cg_gate_reset(cg_gate *gate) {
    gate->inside = 0;
    gate->closers = 0;
}
