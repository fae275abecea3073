#include "core/stack/libunwind.h"

#if defined(__x86_64__)
#include <ucontext.h>

#include "core/base/clock.h"
#include "core/base/worker_thread.h"
#include "core/loader/loader.h"

#define TIMEOUT (5 * CG_SECOND)

/* From libunwind-x86_64.h, whose unw_context_t is a ucontext_t. libunwind.so.8 fixes these. */
enum { CURSOR_WORDS = 127, REGISTER_IP = 16 };
#define LOCAL_FUNCTION(name) "_ULx86_64_" name

/* Static, because the worker thread may outlive a caller that has timed out. */
static ucontext_t context;
static uintptr_t addresses[CG_MAX_RETURNS];
static size_t address_count;

/* libunwind needs more stack than a hook may use. So another thread walks this thread's frames,
 * which stay in place while it waits. */
static void *walk_saved_context(void *unused) {
    cg_module library;
    if (!cg_load_library("libunwind.so.8", &library))
        return unused;
    int (*init)(void *, ucontext_t *) =
        cg_module_symbol(&library, LOCAL_FUNCTION("init_local"), NULL);
    int (*step)(void *) = cg_module_symbol(&library, LOCAL_FUNCTION("step"), NULL);
    int (*get_register)(void *, int, uintptr_t *) =
        cg_module_symbol(&library, LOCAL_FUNCTION("get_reg"), NULL);
    uintptr_t cursor[CURSOR_WORDS];
    if (!init || !step || !get_register || init(cursor, &context) != 0)
        return unused;
    uintptr_t address;
    cg_gate_enter(&cg_loader_gate);
    while (address_count < CG_MAX_RETURNS && step(cursor) > 0 &&
           get_register(cursor, REGISTER_IP, &address) == 0)
        if (address && (address_count || !cg_is_shim_code(address)))
            addresses[address_count++] = address;
    cg_gate_leave(&cg_loader_gate);
    return unused;
}

size_t cg_unwind_fault(cg_return returns[CG_MAX_RETURNS]) {
    static atomic_bool was_used;
    if (atomic_exchange(&was_used, true) || getcontext(&context) != 0 ||
        cg_run_on_worker_thread(walk_saved_context, NULL, TIMEOUT) != CG_FINISHED ||
        address_count == 0)
        return cg_unwind(returns);
    for (size_t i = 0; i < address_count; i++)
        returns[i] = (cg_return){.address = addresses[i]};
    return address_count;
}
#else
/* On aarch64 the layout of libunwind's cursor and context differs between its releases. */
size_t cg_unwind_fault(cg_return returns[CG_MAX_RETURNS]) {
    return cg_unwind(returns);
}
#endif
