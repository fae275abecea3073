#include "core/stack/unwind.h"

#include <unwind.h>

#include "core/base/clock.h"
#include "core/base/worker_thread.h"
#include "core/loader/modules.h"

#define LOADER_TIMEOUT CG_SECOND
#define WARM_UP_TIMEOUT (50 * CG_MILLISECOND)

/* glibc's backtrace, by the name that libunwind does not take over. */
int __backtrace(void **addresses, int capacity);

extern const char __ehdr_start[] __attribute__((visibility("hidden")));
extern const char __etext[] __attribute__((visibility("hidden")));

static _Atomic(__typeof__(_Unwind_Backtrace) *) walk_frames;
static _Atomic(__typeof__(_Unwind_GetIP) *) get_address;
static _Atomic(__typeof__(_Unwind_GetCFA) *) get_stack_pointer;

typedef struct {
    cg_return *returns;
    size_t count;
    const uintptr_t *callee;
} walk;

bool cg_is_shim_code(uintptr_t address) {
    return address >= (uintptr_t)__ehdr_start && address <= (uintptr_t)__etext;
}

static bool take_unwinder(const cg_module *module, void *unused) {
    (void)unused;
    if (!cg_equal(cg_module_name(module), "libgcc_s.so.1"))
        return false;
    get_address = cg_module_symbol(module, "_Unwind_GetIP", NULL);
    get_stack_pointer = cg_module_symbol(module, "_Unwind_GetCFA", NULL);
    if (get_address && get_stack_pointer)
        walk_frames = cg_module_symbol(module, "_Unwind_Backtrace", NULL);
    return true;
}

static _Unwind_Reason_Code visit_frame(struct _Unwind_Context *frame, void *context) {
    walk *state = context;
    uintptr_t address = atomic_load(&get_address)(frame);
    const uintptr_t *stack = (const uintptr_t *)atomic_load(&get_stack_pointer)(frame);
#if defined(__x86_64__)
    state->callee = stack - 1; /* the call itself pushed it */
#endif
    if (address && state->callee && (state->count || !cg_is_shim_code(address)))
        state->returns[state->count++] = (cg_return){address, state->callee, stack};
    state->callee = stack;
    return state->count < CG_MAX_RETURNS ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static size_t walk_stack(cg_return returns[CG_MAX_RETURNS]) {
    walk state = {returns, 0, NULL};
    cg_gate_enter(&cg_loader_gate);
    if (walk_frames)
        atomic_load (&walk_frames)(visit_frame, &state);
    cg_gate_leave(&cg_loader_gate);
    return state.count;
}

/* glibc's backtrace loads libgcc_s for good. Its first walk also binds that library's imports,
 * which takes kilobytes of stack. */
static void *load_unwinder(void *unused) {
    void *addresses[8];
    cg_gate_enter(&cg_loader_gate);
    __backtrace(addresses, CG_COUNT(addresses));
    cg_gate_leave(&cg_loader_gate);
    cg_find_module(take_unwinder, NULL, NULL);
    return unused;
}

size_t cg_unwind(cg_return returns[CG_MAX_RETURNS]) {
    static atomic_bool was_loaded;
    if (!was_loaded) {
        /* Inside a constructor the loader is busy, but C++ code has brought the library already. */
        bool is_present = cg_find_module(take_unwinder, NULL, NULL);
        cg_run_on_worker_thread(load_unwinder, NULL, is_present ? WARM_UP_TIMEOUT : LOADER_TIMEOUT);
        was_loaded = true;
    }
    return walk_stack(returns);
}
