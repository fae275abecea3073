#include "hooks/lookup.h"

#include <errno.h>

#include "core/loader/driver.h"

static void *claim_wrapper(const cg_driver_call *call, void *address) {
    for (size_t i = 0; i < CG_WRAPPERS_PER_CALL; i++) {
        void *target = NULL;
        if (atomic_compare_exchange_strong(&call->targets[i], &target, address) ||
            target == address)
            return call->wrappers[i];
    }
    return address;
}

static void *wrap(const cg_driver_call *calls, const char *name, void *address) {
    cg_module module;
    if (!address || !name || !cg_module_at(address, &module) || !cg_is_driver(&module))
        return address;
    cg_remember_driver(&module);
    for (const cg_driver_call *call = calls; call->symbol; call++)
        if (cg_starts_with(call->symbol, name) &&
            cg_module_symbol(&module, call->symbol, NULL) == address)
            return claim_wrapper(call, address);
    return address;
}

void *cg_wrap_driver_function(const cg_driver_call *calls, const char *name, void *address) {
    int saved_errno = errno;
    address = wrap(calls, name, address);
    errno = saved_errno;
    return address;
}

void cg_release_stale_wrappers(const cg_driver_call *calls) {
    cg_module module = {0};
    for (const cg_driver_call *call = calls; call->symbol; call++) {
        for (size_t i = 0; i < CG_WRAPPERS_PER_CALL; i++) {
            void *target = call->targets[i];
            if (target && !cg_module_holds(&module, target) && !cg_module_at(target, &module))
                atomic_compare_exchange_strong(&call->targets[i], &target, NULL);
        }
    }
}
