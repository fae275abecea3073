/* The hooks on dlsym and dlclose. dlopen is never hooked: that would lose its caller's RUNPATH. */
#include <dlfcn.h>
#include <errno.h>

#include "core/loader/driver.h"
#include "core/loader/loader.h"
#include "hooks/libc.h"
#include "hooks/wrappers.h"

/* The program's lookup is the last dl call made, so dlerror() is exactly as it left it. */
static void *look_up_and_wrap(void *handle, const char *name) {
    return cg_wrap_driver_function(cg_driver_calls, name, cg_real_dlsym()(handle, name));
}

CG_BEFORE_SANITIZERS static bool may_be_driver_call(const char *name) {
    return name && name[0] == 'c' && name[1] == 'u' && name[2] >= 'A' && name[2] <= 'Z';
}

typedef struct {
    const char *name;
    const void *caller;
    bool past_caller;
} next_search;

static bool is_next_definer(const cg_module *module, void *context) {
    next_search *search = context;
    if (cg_module_is_shim(module) ||
        (search->past_caller && cg_module_symbol(module, search->name, NULL)))
        return true;
    search->past_caller |= cg_module_holds(module, search->caller);
    return false;
}

/* Before glibc 2.36, RTLD_NEXT sees even the shim's hidden exports. Where nothing else stands
 * between the caller and the shim, the search can start from the shim, which skips them. */
static bool shim_is_next(const char *name, const void *caller) {
    next_search search = {name, caller, false};
    cg_module next;
    return cg_find_module(is_next_definer, &search, &next) && search.past_caller &&
           cg_module_is_shim(&next);
}

static bool defines_after_shim(const cg_module *module, void *context) {
    next_search *search = context;
    bool was_past_shim = search->past_caller;
    search->past_caller |= cg_module_is_shim(module);
    return was_past_shim && cg_module_symbol(module, search->name, NULL);
}

/* The same for a shim that was not preloaded, from which RTLD_NEXT finds nothing. A name that is in
 * the global scope at all is taken from the first module after the shim. */
static void *look_up_after_shim(void *handle, const char *name) {
    cg_module next;
    if (!cg_real_dlsym()(RTLD_DEFAULT, name) ||
        !cg_find_module(defines_after_shim, &(next_search){name}, &next))
        return look_up_and_wrap(handle, name); /* fails, and sets dlerror() */
    return cg_wrap_driver_function(cg_driver_calls, name, cg_module_symbol(&next, name, NULL));
}

static cg_dlsym_function route_next(const char *name, const void *caller) {
    size_t libc = cg_libc_before_shim();
    cg_module module;
    if (!shim_is_next(name, caller))
        return cg_real_dlsym();
    if (!libc)
        return look_up_and_wrap;
    /* A caller that dlopen loaded searches only its own dependencies. */
    return cg_module_at(caller, &module) && module.order < libc ? look_up_after_shim
                                                                : cg_real_dlsym();
}

/* Called from dlsym_entry.S. Returns the function that is to do this lookup. */
CG_BEFORE_SANITIZERS cg_dlsym_function cg_route_dlsym(void *handle, const char *name,
                                                      const void *caller) {
    cg_dlsym_function real = cg_real_dlsym();
    if (!may_be_driver_call(name))
        return real;
    if (handle == RTLD_NEXT)
        return route_next(name, caller);
    /* On WSL2 the driver looks up the functions of a second driver behind it. */
    cg_module module;
    if (cg_module_at(caller, &module) && cg_is_driver(&module))
        return real;
    /* The shim sees the global scope only. A name that is not there may be in the caller's own. */
    if (handle == RTLD_DEFAULT && !real(RTLD_DEFAULT, name))
        return real;
    return look_up_and_wrap;
}

CG_DEFINE_NEXT(dlclose, __typeof__(dlclose))

CG_EXPORT int dlclose(void *handle) {
    int (*real)(void *) = next_dlclose();
    cg_unload_generation++;
    int result = real(handle);
    int saved_errno = errno;
    cg_unload_generation++;
    cg_release_stale_wrappers(cg_driver_calls);
    errno = saved_errno;
    return result;
}
