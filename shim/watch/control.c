#include "watch/control.h"

#include "base/lock.h"

enum { FROM_SETTINGS = -1 };

static atomic_int current_mode = FROM_SETTINGS;
static atomic_bool delay_is_over;
static atomic_uint_fast64_t early_launches;

static cg_lock label_lock;
static char current_label[128];

cg_mode cg_current_mode(void) {
    int mode = atomic_load_explicit(&current_mode, memory_order_relaxed);
    if (mode == FROM_SETTINGS) {
        atomic_compare_exchange_strong(&current_mode, &mode, (int)cg_get_settings()->mode);
        mode = current_mode;
    }
    return (cg_mode)mode;
}

void cg_set_mode(cg_mode mode) {
    delay_is_over = true;
    current_mode = (int)mode;
}

bool cg_launch_is_early(void) {
    if (atomic_load_explicit(&delay_is_over, memory_order_relaxed))
        return false;
    const cg_settings *settings = cg_get_settings();
    if (early_launches++ < settings->sync_after_launches ||
        (settings->sync_after_time && cg_now() - settings->start_time < settings->sync_after_time))
        return true;
    delay_is_over = true;
    return false;
}

void cg_set_label(const char *label) {
    cg_lock_take(&label_lock);
    snprintf(current_label, sizeof current_label, "%s", label ? label : "");
    cg_lock_release(&label_lock);
}

cg_trace *cg_trace_here(void) {
    char label[sizeof current_label];
    cg_lock_take(&label_lock);
    memcpy(label, current_label, sizeof label);
    cg_lock_release(&label_lock);
    cg_return returns[CG_MOST_RETURNS];
    cg_trace *trace = cg_take_trace(returns, cg_unwind(returns));
    if (trace && label[0])
        trace->label = cg_arena_copy(&trace->arena, label);
    return trace;
}

void cg_control_after_fork(void) {
    if (cg_lock_reset(&label_lock))
        current_label[0] = '\0';
}
