/* Settings, start-up, the error log and look-ups. */
#include <time.h>
#include <unistd.h>

#include "driver/sim.h"

struct CUctx_st sim_gpus[MOST_GPUS];
int sim_gpu_count;
bool sim_launches_block;
_Thread_local CUcontext sim_current;
_Thread_local int sim_per_thread_default;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool started, forked;
static char log_text[8192];

bool sim_setting_is(const char *variable, const char *value) {
    const char *set = getenv(variable);
    return set && strcmp(set, value) == 0;
}

long sim_setting_number(const char *variable, long otherwise) {
    const char *set = getenv(variable);
    return set ? strtol(set, NULL, 10) : otherwise;
}

uint64_t sim_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

void sim_misuse(const char *what) {
    fprintf(stderr, "simulated GPU: %s\n", what);
    abort();
}

void *sim_allocate(size_t size) {
    void *memory = calloc(1, size);
    if (!memory)
        sim_misuse("out of host memory");
    return memory;
}

void sim_lock(void) {
    pthread_mutex_lock(&lock);
}

void sim_unlock(void) {
    pthread_mutex_unlock(&lock);
}

void sim_unlock_at_exit(const int *unused) {
    (void)unused;
    sim_unlock();
}

static void in_child(void) {
    forked = started;
    sim_unlock();
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(sim_lock, sim_unlock, in_child);
}

CUresult sim_started(void) {
    return started && !forked ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
}

CUresult sim_usable(CUcontext context) {
    TRY(sim_started());
    if (!context)
        return CUDA_ERROR_INVALID_CONTEXT;
    return context->destroyed ? CUDA_ERROR_CONTEXT_IS_DESTROYED : context->owner->fault;
}

/* Whether a real driver answers questions after a fault is not known. */
CUresult sim_answerable(void) {
    TRY(sim_started());
    CUresult fault = sim_current ? sim_current->owner->fault : CUDA_SUCCESS;
    return fault && sim_setting_is("SIMGPU_AFTER_FAULT", "refuses") ? fault : CUDA_SUCCESS;
}

CUresult sim_refuse(CUresult status, const char *function, const char *reason) {
    size_t used = strlen(log_text) > sizeof log_text / 2 ? 0 : strlen(log_text);
    unsigned long thread = (unsigned long)pthread_self();
    snprintf(
        log_text + used, sizeof log_text - used,
        "[00:00:00.000][%lu][CUDA][E] %s\n[00:00:00.000][%lu][CUDA][E] Returning %d (%s) from %s\n",
        thread, reason, thread, status, sim_error_name(status), function);
    return status;
}

CUresult cuLogsDumpToMemory(CUlogIterator *iterator, char *buffer, size_t *size, unsigned flags) {
    LOCKED();
    if (iterator || flags)
        sim_misuse("log iterators are not modelled");
    snprintf(buffer, *size, "%s", log_text);
    *size = strlen(buffer);
    return CUDA_SUCCESS;
}

CUresult cuLogsRegisterCallback(CUlogsCallback callback, void *data, CUlogsCallbackHandle *handle) {
    (void)callback, (void)data, (void)handle;
    return CUDA_ERROR_NOT_SUPPORTED;
}

/* SIMGPU_GPUS lists them as "name:capability:MiB", with commas between. */
static void read_gpus(void) {
    const char *list = getenv("SIMGPU_GPUS");
    list = list ? list : "Simulated GeForce RTX 3080:8.6:10240";
    for (sim_gpu_count = 0; *list && sim_gpu_count < MOST_GPUS; sim_gpu_count++) {
        CUcontext gpu = &sim_gpus[sim_gpu_count];
        size_t length = strcspn(list, ":");
        if (!list[length])
            sim_misuse("SIMGPU_GPUS must read name:capability:MiB");
        snprintf(gpu->name, sizeof gpu->name, "%.*s", (int)length, list);
        char *rest;
        gpu->ordinal = sim_gpu_count;
        gpu->major = (int)strtol(list + length + 1, &rest, 10);
        gpu->minor = (int)strtol(rest + 1, &rest, 10);
        gpu->total = strtoul(rest + 1, &rest, 10) << 20;
        gpu->used = (size_t)(sim_setting_number("SIMGPU_OTHERS_MIB", 0) +
                             sim_setting_number("SIMGPU_OVERHEAD_MIB", 0))
                    << 20;
        gpu->owner = gpu;
        gpu->legacy = sim_new_stream(gpu, false);
        list = rest + (*rest == ',');
    }
}

CUresult cuInit(unsigned flags) {
    LOCKED();
    if (started || flags)
        return flags ? CUDA_ERROR_INVALID_VALUE : sim_started();
    TRY((CUresult)sim_setting_number("SIMGPU_INIT_ERROR", 0));
    if (sim_setting_is("CUDA_VISIBLE_DEVICES", ""))
        return CUDA_ERROR_NO_DEVICE;
    read_gpus();
    sim_launches_block = sim_setting_is("CUDA_LAUNCH_BLOCKING", "1");
    started = true;
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version) {
    *version = sim_driver_version;
    return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char **name) {
    *name = sim_error_name(error);
    return *name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult error, const char **text) {
    *text = error == CUDA_ERROR_ASSERT            ? "device-side assert triggered"
            : error == CUDA_ERROR_ILLEGAL_ADDRESS ? "an illegal memory access was encountered"
            : error == CUDA_ERROR_OUT_OF_MEMORY   ? "out of memory"
                                                  : sim_error_name(error);
    return *text ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetProcAddress_v2(const char *name, void **function, int version, cuuint64_t flags,
                             CUdriverProcAddressQueryResult *result) {
    if (version > sim_driver_version)
        return CUDA_ERROR_INVALID_VALUE;
    bool known = false;
    bool wants_variant = false;
    *function = NULL;
    for (const sim_entry_point *entry = sim_entry_points; entry->name; entry++) {
        if (strcmp(entry->name, name) != 0 ||
            (entry->per_thread && flags != CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM))
            continue;
        /* A name's rows rise by version, the per-thread ones last. */
        if (entry->per_thread && !wants_variant)
            *function = NULL;
        wants_variant |= entry->per_thread;
        known = true;
        if (entry->since <= version)
            *function = entry->function;
    }
    if (result)
        *result = *function ? CU_GET_PROC_ADDRESS_SUCCESS
                  : known   ? CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT
                            : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    return CUDA_SUCCESS;
}

CUresult cuGetProcAddress(const char *name, void **function, int version, cuuint64_t flags) {
    TRY(cuGetProcAddress_v2(name, function, version, flags, NULL));
    return *function ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}
