#include "core/loader/loader.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "core/base/clock.h"
#include "core/base/worker_thread.h"
#include "core/loader/modules.h"

#if defined(__x86_64__)
#define OLDEST_GLIBC "GLIBC_2.2.5"
#else
#define OLDEST_GLIBC "GLIBC_2.17"
#endif

#define LOADER_TIMEOUT CG_SECOND

CG_BEFORE_SANITIZERS cg_dlsym_function cg_real_dlsym(void) {
    static cg_dlsym_function known;
    cg_dlsym_function real = __atomic_load_n(&known, __ATOMIC_RELAXED);
    if (real)
        return real;
    /* dlvsym finds glibc's, which then finds another preload's if there is one. */
    cg_dlsym_function glibc = (cg_dlsym_function)dlvsym(RTLD_NEXT, "dlsym", OLDEST_GLIBC);
    real = (cg_dlsym_function)glibc(RTLD_NEXT, "dlsym");
    __atomic_store_n(&known, real ? real : glibc, __ATOMIC_RELAXED);
    return real ? real : glibc;
}

/* Owned by both threads, since either may finish first. The strings are static. */
typedef struct {
    const char *library, *symbol, *version;
    void *result;
    atomic_int owners;
} errand;

static void let_go(errand *task) {
    if (--task->owners == 0)
        free(task);
}

static void *run_errand(void *argument) {
    errand *task = argument;
    cg_gate_enter(&cg_loader_gate);
    if (task->library)
        task->result = dlopen(task->library, RTLD_NOW | RTLD_LOCAL);
    else if (task->version)
        task->result = dlvsym(RTLD_NEXT, task->symbol, task->version);
    else
        task->result = cg_real_dlsym()(RTLD_NEXT, task->symbol);
    cg_gate_leave(&cg_loader_gate);
    let_go(task);
    return NULL;
}

static void *on_another_thread(const char *library, const char *symbol, const char *version) {
    errand *task = malloc(sizeof *task);
    if (!task)
        return NULL;
    *task = (errand){library, symbol, version, NULL, 2};

    cg_thread_outcome outcome = cg_run_on_worker_thread(run_errand, task, LOADER_TIMEOUT);
    if (outcome == CG_NOT_STARTED)
        task->owners--;
    void *result = outcome == CG_FINISHED ? task->result : NULL;
    let_go(task);
    return result;
}

static bool is_named(const cg_module *module, void *soname) {
    return cg_equal(cg_module_name(module), soname);
}

bool cg_load_library(const char *soname, cg_module *module) {
    /* Opened even if it is there already, so that the program cannot unload it while it is in use.
     */
    return on_another_thread(soname, NULL, NULL) &&
           cg_find_module(is_named, (void *)soname, module);
}

void *cg_global_symbol(const char *name, const char *version) {
    return on_another_thread(NULL, name, version);
}
