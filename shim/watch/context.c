#include "watch/context.h"

CG_READ_MOSTLY atomic_uint cg_context_changes;
static atomic_bool may_have_several;

void *cg_ask_for_context(cg_thread *thread) {
    const cg_driver *driver = cg_refresh_driver(&thread->driver);
    thread->only_context_since = cg_context_changes;
    void *context = cg_current_context(driver);
    int gpus = 0;
    if (context && !may_have_several &&
        !(CG_DRIVER_OK(driver, cuDeviceGetCount, &gpus) && gpus == 1))
        may_have_several = true;
    thread->only_context = may_have_several ? NULL : context;
    return context;
}

void cg_note_extra_context(void) {
    may_have_several = true;
    cg_context_changes++;
}
