#include "state/control.h"

#include "core/base/lock.h"
#include "state/streams.h"

#define LABELS_KEPT 64

static atomic_uint_fast64_t early_launches;

static cg_lock label_lock;
static size_t label_count;
static struct {
    uint64_t sequence;
    char text[128];
} labels[LABELS_KEPT];

cg_mode cg_mode_from_settings(void) {
    cg_mode mode = cg_get_settings()->mode;
    int unset = 0;
    atomic_compare_exchange_strong(&cg_own_journal()->mode, &unset, (int)mode + 1);
    return mode;
}

bool cg_is_early(bool counts_launch) {
    cg_journal *journal = cg_own_journal();
    if (atomic_load_explicit(&journal->delay_is_over, memory_order_relaxed))
        return false;
    const cg_settings *settings = cg_get_settings();
    if (atomic_fetch_add(&early_launches, counts_launch) < settings->sync_after_launches ||
        (settings->sync_after_time && cg_now() - settings->start_time < settings->sync_after_time))
        return true;
    journal->delay_is_over = true;
    return false;
}

void cg_set_label(const char *label) {
    cg_lock_take(&label_lock);
    size_t slot = label_count++ % LABELS_KEPT;
    labels[slot].sequence = cg_next_sequence();
    snprintf(labels[slot].text, sizeof labels[slot].text, "%s", label ? label : "");
    cg_lock_release(&label_lock);
}

const char *cg_label_at(cg_arena *arena, uint64_t sequence) {
    char text[sizeof labels[0].text] = "";
    cg_lock_take(&label_lock);
    for (size_t i = label_count > LABELS_KEPT ? label_count - LABELS_KEPT : 0; i < label_count; i++)
        if (labels[i % LABELS_KEPT].sequence < sequence)
            memcpy(text, labels[i % LABELS_KEPT].text, sizeof text);
    cg_lock_release(&label_lock);
    return text[0] ? cg_arena_copy(arena, text) : NULL;
}

void cg_control_after_fork(void) {
    if (cg_lock_reset(&label_lock))
        label_count = 0;
}
