/* The mode and the label, which a program may change while it runs. The mode is kept in the
 * journal, where `cudaguard attach` may change it too. */
#pragma once

#include "core/base/settings.h"
#include "core/journal/writer.h"
#include "state/call.h"

cg_mode cg_mode_from_settings(void);

CG_INLINE cg_mode cg_current_mode(void) {
    unsigned mode =
        (unsigned)atomic_load_explicit(&cg_own_journal()->mode, memory_order_relaxed) - 1;
    return mode <= CG_MODE_OFF ? (cg_mode)mode : cg_mode_from_settings();
}

/* Whether the delay of CUDAGUARD_SYNC_AFTER still lasts. */
bool cg_is_early(bool counts_launch);

void cg_set_label(const char *label);

/* The label that was current at this sequence number, in the arena. NULL if there was none, or many
 * have come since. */
const char *cg_label_at(cg_arena *arena, uint64_t sequence);

void cg_control_after_fork(void);
