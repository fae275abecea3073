/* Ways in which an interposer can break a program. Each case prints what it saw, which must be the
 * same with the shim as without. Built as a program, and as a library for Python to call. It runs
 * in the folder that holds the libraries. */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#if defined(__x86_64__)
__asm__(".symver old_dlsym, dlsym@GLIBC_2.2.5");
#else
__asm__(".symver old_dlsym, dlsym@GLIBC_2.17");
#endif
void *old_dlsym(void *handle, const char *name);
int cudaMalloc(void) __attribute__((weak));

static void *open_library(const char *path, int flags) {
    void *library = dlopen(path, flags & RTLD_LAZY ? flags : flags | RTLD_NOW);
    if (!library)
        printf("%s ", dlerror());
    return library;
}

static void call(void *library, const char *function) {
    printf("%d ", ((int (*)(void))dlsym(library, function))());
}

static void call_driver(void *function) {
    int copy = 0;
    ((int (*)(int *, int))function)(&copy, 0);
    printf("%d ", copy);
}

static void callers_scope(void) {
    void *plugin = open_library("./plugin_a.so", RTLD_LOCAL);
    call(plugin, "sees_own_runtime");
    call(plugin, "next_copy");
    call(plugin, "opens_by_own_runpath");
    printf("%d", dlsym(RTLD_DEFAULT, "cudaGetErrorString") != NULL);
}

static void *look_up_often(void *driver) {
    void *first = dlsym(driver, "cuDeviceGet");
    for (int i = 0; i < 300; i++)
        if (dlsym(driver, "cuDeviceGet") != first)
            return NULL;
    return first;
}

static void repeated_look_ups(void) {
    void *driver = open_library("./plain/libcuda.so.1", RTLD_LOCAL);
    pthread_t threads[8];
    for (int i = 0; i < 8; i++)
        pthread_create(&threads[i], NULL, look_up_often, driver);
    int agreeing = 0;
    for (int i = 0; i < 8; i++) {
        void *found;
        pthread_join(threads[i], &found);
        agreeing += found && found == dlsym(driver, "cuDeviceGet");
    }
    printf("%d", agreeing);
}

static void both_dlsyms(void) {
    void *driver = open_library("./plain/libcuda.so.1", RTLD_LOCAL);
    call_driver(dlsym(driver, "cuDeviceGet"));
    call_driver(old_dlsym(driver, "cuDeviceGet"));
}

static void similar_names(void) {
    call_driver(dlsym(open_library("./plain/libcuda.so.1", RTLD_LOCAL), "cudnnCreate"));
    call_driver(dlsym(open_library("./libnot_a_driver.so", RTLD_LOCAL), "cuDeviceGet"));
}

static void driver_behind_driver(void) {
    call_driver(dlsym(open_library("./outer/libcuda.so.1", RTLD_LOCAL), "cuDeviceGet"));
}

static void reloaded_libraries(void) {
    const char *drivers[] = {"./plain/libcuda.so.1", "./inner/libcuda.so.1.1"};
    const char *plugins[] = {"./plugin_a.so", "./plugin_b.so"};
    for (int i = 0; i < 4; i++) {
        void *driver = open_library(drivers[i % 2], RTLD_LOCAL);
        void *plugin = open_library(plugins[i % 2], RTLD_LOCAL);
        call_driver(dlsym(driver, "cuDeviceGet"));
        call(plugin, "copy");
        dlclose(driver);
        dlclose(plugin);
    }
}

static void clean_dlerror(void) {
    void *driver = open_library("./plain/libcuda.so.1", RTLD_LOCAL);
    int (*first)(void) = dlsym(open_library("./plugin_a.so", RTLD_LOCAL), "copy");
    int (*second)(void) = dlsym(open_library("./plugin_bare_b.so", RTLD_LOCAL), "copy");
    dlerror();
    printf("%d ", dlsym(driver, "cuDeviceGet") && !dlerror());
    printf("%d ", !dlsym(driver, "cuLaunchKernel") && strstr(dlerror(), "cuLaunchKernel"));
    dlopen("./absent.so", RTLD_NOW);
    errno = EDOM;
    int copies = first() + second();
    int error = errno;
    const char *message = dlerror();
    printf("%d %d %d", copies, error == EDOM, message && strstr(message, "absent.so"));
}

static void absent_cuda(void) {
    const char *names[] = {"cudaMalloc", "cudaGetLastError", "cuInit", "cuLaunchKernel"};
    void *self = dlopen(NULL, RTLD_NOW);
    for (int i = 0; i < 4; i++)
        printf("%d ", dlsym(RTLD_DEFAULT, names[i]) || !dlerror() || dlsym(self, names[i]) ||
                          dlsym(RTLD_NEXT, names[i]));
    printf("%d", cudaMalloc != NULL);
}

static void two_runtimes(const char *first, int first_flags, const char *second) {
    void *plugins[] = {open_library(first, first_flags), open_library(second, RTLD_LOCAL)};
    for (int i = 0; i < 4; i++)
        call(plugins[i % 2], "copy");
}

static void two_versions(void) {
    two_runtimes("./plugin_a.so", RTLD_GLOBAL, "./plugin_13.so");
}

static void two_copies(void) {
    two_runtimes("./plugin_a.so", RTLD_LOCAL, "./plugin_b.so");
}

static void two_copies_bare(void) {
    two_runtimes("./plugin_a.so", RTLD_LAZY, "./plugin_bare_b.so");
}

static void global_copy_first(void) {
    two_runtimes("./plugin_a.so", RTLD_GLOBAL, "./plugin_b.so");
}

static void global_copy_first_bare(void) {
    two_runtimes("./plugin_a.so", RTLD_GLOBAL, "./plugin_bare_b.so");
}

static void global_copy_later(void) {
    void *plugin = open_library("./plugin_b.so", RTLD_LOCAL);
    call(open_library("./plugin_a.so", RTLD_GLOBAL), "copy");
    call(plugin, "copy");
}

static void unhooked_signature(void) {
    call(open_library("./plugin_a.so", RTLD_LOCAL), "copy_by_unhooked_call");
    call(open_library("./plugin_13.so", RTLD_LOCAL), "copy_by_unhooked_call");
}

static void deep_binding(void) {
    call(open_library("./plugin_a.so", RTLD_DEEPBIND), "copy");
}

static void call_at_load(void) {
    call(open_library("./plugin_early.so", RTLD_LOCAL), "copy_at_load");
}

static void local_runtime(void) {
    call(open_library("./plugin_b.so", RTLD_LOCAL), "copy");
}

static void fork_and_exec(void) {
    void *plugin = open_library("./plugin_a.so", RTLD_LOCAL);
    call(plugin, "copy");
    fflush(stdout);
    if (fork() == 0) {
        call(plugin, "copy");
        fflush(stdout);
        unsetenv("LD_PRELOAD"); /* under an emulator, the shell is of another architecture */
        execl("/bin/sh", "sh", "-c", "exit 3", NULL);
    }
    int status;
    wait(&status);
    printf("%d", WEXITSTATUS(status));
}

int run_case(const char *name) {
#define CASE(function)      \
    {                       \
        #function, function \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {CASE(callers_scope),
                 CASE(repeated_look_ups),
                 CASE(both_dlsyms),
                 CASE(similar_names),
                 CASE(driver_behind_driver),
                 CASE(reloaded_libraries),
                 CASE(clean_dlerror),
                 CASE(absent_cuda),
                 CASE(two_versions),
                 CASE(two_copies),
                 CASE(two_copies_bare),
                 CASE(global_copy_first),
                 CASE(global_copy_first_bare),
                 CASE(global_copy_later),
                 CASE(unhooked_signature),
                 CASE(deep_binding),
                 CASE(call_at_load),
                 CASE(local_runtime),
                 CASE(fork_and_exec)};
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        if (strcmp(cases[i].name, name) == 0) {
            cases[i].run();
            return fflush(stdout);
        }
    }
    return 64;
}

/* A second argument is the path of a shim to load, as the Python package does it. */
int main(int argc, char **argv) {
    if (argc > 2) {
        call(open_library(argv[2], RTLD_GLOBAL), "cudaguard_internal_start");
        putchar('\n');
    }
    return argc > 1 ? run_case(argv[1]) : 64;
}
