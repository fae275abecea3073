#include "hooks/rebind.h"

#include <dlfcn.h>
#include <errno.h>

#include "core/loader/loader.h"

#define DRIVER_VERSION "CUDAGUARD_DRIVER" /* as in exports.map */

static bool is_enabled;
static cg_module shim;

/* These are used only during a walk, which holds the lock of the loader's list. */
static size_t rebound_count; /* of the first modules in load order */
static uint64_t known_unloads;

static void rebind_slot(const cg_import_slot *import, void *module) {
    void *hook =
        cg_module_symbol(&shim, import->name, import->version ? import->version : DRIVER_VERSION);
    void *bound = hook ? __atomic_load_n(import->slot, __ATOMIC_RELAXED) : NULL;
    /* An empty slot is a weak reference, which the module may have tested already. */
    if (bound && bound != hook)
        cg_redirect_import(module, import->slot, hook);
}

/* Stops the walk if the count of loads is no longer `*loads`. NULL allows any count. */
static bool rebind_module(const cg_module *module, void *loads) {
    if (loads && module->loads != *(uint64_t *)loads)
        return true;
    if (module->unloads != known_unloads) /* the positions have changed */
        rebound_count = 0;
    known_unloads = module->unloads;
    if (module->order < rebound_count)
        return false;
    rebound_count = module->order + 1;
    if (!cg_module_is_shim(module))
        cg_visit_imports(module, rebind_slot, (void *)module);
    return false;
}

/* The _init function of every ordinary library calls this, if anything defines it, to start a
 * profiler. The loader holds its lock then, has relocated all new modules, and has yet to run this
 * one's constructors. A hook on dlopen would come after those, and would lose its caller's RUNPATH.
 */
CG_EXPORT CG_BEFORE_SANITIZERS void __gmon_start__(void) {
    if (!__atomic_load_n(&is_enabled, __ATOMIC_ACQUIRE))
        return;
    int saved_errno = errno;
    cg_find_module(rebind_module, NULL, NULL);
    errno = saved_errno;
}

void cg_rebind_imports(void) {
    cg_module_at(&shim, &shim);
    cg_use_first_dlsym();
    __atomic_store_n(&is_enabled, true, __ATOMIC_RELEASE);
    /* A module is on the list before it is relocated, and must not be written to until then. dladdr
     * waits for the loader's lock, so every module that was counted before that call is ready. */
    cg_module before;
    do {
        cg_module_at(&shim, &before);
        dladdr(&shim, &(Dl_info){0});
    } while (cg_find_module(rebind_module, &before.loads, NULL));
}
