/* Makes the wrappers from the hook table. */
#include "hooks/wrappers.h"

#include "hooks/fast_path.h"
#include "hooks/lookup.h"

#define CALLER __builtin_return_address(0)

/* For a weak reference, which binds to the shim although there is no CUDA behind it. */
#define NO_LIBRARY(is_driver) ((is_driver) ? CUDA_ERROR_NO_DEVICE : cudaErrorInsufficientDriver)

/* Wrappers return the whole register, because registration gives a pointer, or nothing. */
static __attribute__((noinline)) intptr_t finish(cg_call *call, intptr_t result) {
    cg_role role = call->hook->role;
    if (role == CG_ROLE_REGISTER || role == CG_ROLE_REGISTER_IMAGE) {
        cg_call_leave(call, CUDA_SUCCESS);
        return result;
    }
    int status = cg_call_leave(call, (int)result);
    if (role == CG_ROLE_LOOKUP && status == CUDA_SUCCESS && call->out)
        *call->out = cg_wrap_driver_function(call->name, *call->out);
    return status;
}

/* One member of the call's description, which the compiler does not build for this. */
#define DETAIL(member, ...) (cg_call){.hook = NULL, __VA_ARGS__}.member

#define WRAPPER(function, target, runtime, symbol, is_driver, parameters, arguments, ...)     \
    intptr_t function parameters {                                                            \
        cg_thread *thread = cg_this_thread();                                                 \
        intptr_t(*real) parameters = (target);                                                \
        if (!real)                                                                            \
            return NO_LIBRARY(is_driver);                                                     \
        cg_passage passage =                                                                  \
            cg_passage_of(hook_##symbol.role, thread, DETAIL(kernel, __VA_ARGS__),            \
                          DETAIL(blocks, __VA_ARGS__), DETAIL(is_async, __VA_ARGS__));        \
        if (passage == CG_STRAIGHT)                                                           \
            return real arguments;                                                            \
        intptr_t outcome = 0;                                                                 \
        if (passage == CG_QUIET) {                                                            \
            thread->call = &cg_quiet_call;                                                    \
            outcome = real arguments;                                                         \
            thread->call = NULL;                                                              \
            if (cg_ends_quietly(&hook_##symbol, thread, DETAIL(stream, __VA_ARGS__),          \
                                DETAIL(is_async, __VA_ARGS__), (int)outcome))                 \
                return outcome;                                                               \
        }                                                                                     \
        cg_call call = {.hook = &hook_##symbol,                                               \
                        .version = (runtime),                                                 \
                        .caller = CALLER,                                                     \
                        .was_quiet = passage == CG_QUIET,                                     \
                        __VA_ARGS__};                                                         \
        if (cg_queues_work(hook_##symbol.role, call.is_async) && !call.was_quiet && thread && \
            !thread->call) {                                                                  \
            cg_launch_enter(&call, thread);                                                   \
            return cg_launch_leave(&call, (int)real arguments);                               \
        }                                                                                     \
        cg_call_enter(&call);                                                                 \
        return finish(&call, call.was_quiet ? outcome : real arguments);                      \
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
