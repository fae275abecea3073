/* Makes the wrappers from the hook table. */
#include "hooks/wrappers.h"

#include "hooks/fast_path.h"

#define CALLER __builtin_return_address(0)

/* For a weak reference, which binds to the shim although there is no CUDA behind it. */
#define NO_LIBRARY(is_driver) ((is_driver) ? CUDA_ERROR_NO_DEVICE : cudaErrorInsufficientDriver)

/* One member of the call's description. The compiler does not build the rest for it. */
#define DETAIL(member, ...) (cg_call){.hook = NULL, __VA_ARGS__}.member

/* A wrapper returns the whole register, because some calls give a pointer and not a status. */
#define WRAPPER(function, target, runtime, symbol, is_driver, parameters, arguments, ...)     \
    intptr_t function parameters {                                                            \
        cg_thread *thread = cg_this_thread();                                                 \
        intptr_t(*real) parameters = (target);                                                \
        if (!real)                                                                            \
            return NO_LIBRARY(is_driver);                                                     \
        cg_call_summary summary = {&hook_##symbol,                                            \
                                   thread,                                                    \
                                   DETAIL(kernel, __VA_ARGS__),                               \
                                   DETAIL(stream, __VA_ARGS__),                               \
                                   DETAIL(blocks, __VA_ARGS__),                               \
                                   DETAIL(is_async, __VA_ARGS__)};                            \
        cg_path route = cg_choose_path(summary);                                              \
        if (route == CG_PASS_THROUGH)                                                         \
            return real arguments;                                                            \
        intptr_t returned = 0;                                                                \
        if (route == CG_FAST_PATH) {                                                          \
            thread->call = &cg_fast_call;                                                     \
            returned = real arguments;                                                        \
            thread->call = NULL;                                                              \
            if (cg_end_fast_path(summary, (int)returned))                                     \
                return returned;                                                              \
        }                                                                                     \
        cg_call call = {.hook = &hook_##symbol,                                               \
                        .version = (runtime),                                                 \
                        .caller = CALLER,                                                     \
                        .thread = thread,                                                     \
                        .took_fast_path = route == CG_FAST_PATH,                              \
                        __VA_ARGS__};                                                         \
        cg_call_enter(&call);                                                                 \
        if (route == CG_FULL_PATH)                                                            \
            returned = real arguments;                                                        \
        int status = cg_call_leave(&call, call.has_no_status ? CUDA_SUCCESS : (int)returned); \
        return call.has_no_status ? returned : status;                                        \
    }

/* A single @ makes the version a non-default one. Linked references bind to it, while dlsym does
 * not see it, and so finds CUDA only where it would have without the shim. */
#define EXPORTED(id, version, runtime, symbol, ...)                                                \
    static const cg_import import_##id##_##symbol = {#symbol, runtime};                            \
    __asm__(".symver cg_" #id "_" #symbol ", " #symbol "@" version);                               \
    CG_EXPORT WRAPPER(cg_##id##_##symbol, cg_call_target(thread, &import_##id##_##symbol, CALLER), \
                      runtime, symbol, __VA_ARGS__)

#define HOOK(symbol, per_thread, name, role, is_driver) \
    static const cg_hook hook_##symbol = {#name, CG_ROLE_##role, is_driver, per_thread};

#define RUNTIME_VERSION(id, soname, symbol, ...) \
    EXPORTED(id, soname, soname, symbol, false, __VA_ARGS__)
#define RUNTIME_ROW(symbol, per_thread, name, role, ...) \
    HOOK(symbol, per_thread, name, role, false)          \
    CG_RUNTIME_VERSIONS(RUNTIME_VERSION, symbol, __VA_ARGS__)

#define DRIVER_ROW(symbol, per_thread, name, role, ...)                                            \
    HOOK(symbol, per_thread, name, role, true)                                                     \
    EXPORTED(driver, "CUDAGUARD_DRIVER", NULL, symbol, true, __VA_ARGS__)                          \
    static _Atomic(void *) targets_##symbol[CG_WRAPPERS_PER_CALL];                                 \
    static WRAPPER(first_##symbol, targets_##symbol[0], NULL, symbol, true,                        \
                   __VA_ARGS__) static WRAPPER(second_##symbol, targets_##symbol[1], NULL, symbol, \
                                               true, __VA_ARGS__)

#include "hooks/table.h"

const cg_driver_call cg_driver_calls[] = {
#define RUNTIME_ROW(...)
#define DRIVER_ROW(symbol, ...) {#symbol, {first_##symbol, second_##symbol}, targets_##symbol},
#include "hooks/table.h"
    {0},
};
