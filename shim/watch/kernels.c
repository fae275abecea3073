#include "watch/kernels.h"

#include <stdlib.h>

#include "base/lock.h"
#include "base/pointer_map.h"
#include "base/settings.h"
#include "journal/own.h"
#include "stack/symbols.h"

#define NAME_BUCKETS 1024
#define MOST_NAME_BYTES (16 << 20)
#define MOST_HANDLE_SLOTS (1 << 19)

/* Parts of names, mangled or not. Kernels that these miss are caught by their time-outs. */
static const char *const communication_kernels[] = {"ncclKernel",
                                                    "ncclDevKernel",
                                                    "ncclSymk",
                                                    "ncclSymDevKernel",
                                                    "ncclAllReduce",
                                                    "ncclAllGather",
                                                    "ncclBroadcast",
                                                    "ncclReduce",
                                                    "ncclSendRecv",
                                                    "nvshmem",
                                                    "deep_ep",
                                                    "mscclpp",
                                                    "mscclKernel",
                                                    "cross_device_reduce",
                                                    "symmetric_memory",
                                                    "multimem_all",
                                                    "one_shot_all_reduce",
                                                    "two_shot_all_reduce",
                                                    "userbuffers",
                                                    NULL};

typedef struct {
    const void *handle;
    const char *registered_name; /* a library registers thousands, and launches few */
    const void *image;
    cg_kernel *kernel;
    unsigned asked_in; /* the unload count when the driver gave the name, or 0 */
} entry;

static cg_lock lock;
static cg_pointer_map entries = {.entry_size = sizeof(entry), .most_slots = MOST_HANDLE_SLOTS};
static cg_kernel *by_name[NAME_BUCKETS];
static size_t name_bytes;
static unsigned unloads = 1;
static CG_READ_MOSTLY atomic_uint generation =
    1; /* changes whenever a handle changes its meaning */

static cg_kernel *kernel_named(const char *name) {
    size_t length = strlen(name);
    cg_kernel **bucket = &by_name[cg_hash(CG_HASH_SEED, name, length) % NAME_BUCKETS];
    for (cg_kernel *kernel = *bucket; kernel; kernel = kernel->next)
        if (cg_equal(kernel->name, name))
            return kernel;
    size_t size = sizeof(cg_kernel) + length + 1;
    cg_kernel *kernel = name_bytes + size <= MOST_NAME_BYTES ? calloc(1, size) : NULL;
    if (!kernel)
        return NULL;
    name_bytes += size;
    memcpy(kernel->name, name, length + 1);
    kernel->communicates = cg_any(cg_contains, name, communication_kernels);
    kernel->may_be_known = cg_may_be_known_kernel(name);
    kernel->next = *bucket;
    *bucket = kernel;
    return kernel;
}

static entry *find_entry(const void *handle) {
    return cg_map_find(&entries, handle);
}

static void put_entry(entry wanted) {
    entry *slot = cg_map_put(&entries, wanted.handle);
    if (!slot)
        return;
    if (slot->kernel != wanted.kernel || slot->registered_name != wanted.registered_name)
        generation++;
    *slot = wanted;
}

void cg_register_kernel(const void *handle, const char *name, const void *image) {
    cg_lock_take(&lock);
    put_entry((entry){.handle = handle, .registered_name = name, .image = image});
    cg_lock_release(&lock);
}

const void *cg_image_of_kernel(const void *handle) {
    cg_lock_take(&lock);
    const void *image = find_entry(handle) ? find_entry(handle)->image : NULL;
    cg_lock_release(&lock);
    return image;
}

void cg_name_kernel(const void *handle, const char *name) {
    cg_lock_take(&lock);
    put_entry((entry){.handle = handle, .kernel = name ? kernel_named(name) : NULL});
    cg_lock_release(&lock);
}

void cg_alias_kernel(const void *alias, const void *handle) {
    cg_lock_take(&lock);
    const entry *original = find_entry(handle);
    entry copy = original ? *original : (entry){0};
    copy.handle = alias;
    put_entry(copy);
    cg_lock_release(&lock);
}

void cg_kernels_unloaded(void) {
    cg_lock_take(&lock);
    unloads++;
    generation++;
    cg_lock_release(&lock);
}

static cg_kernel *ask_driver(const void *handle, const cg_driver *driver) {
    const char *name = NULL;
    /* A launch takes either kind of handle. */
    if (!CG_DRIVER_OK(driver, cuFuncGetName, &name, handle) &&
        !CG_DRIVER_OK(driver, cuKernelGetName, &name, handle))
        name = NULL;
    cg_lock_take(&lock);
    cg_kernel *kernel = name ? kernel_named(name) : NULL;
    put_entry((entry){.handle = handle, .kernel = kernel, .asked_in = unloads});
    cg_lock_release(&lock);
    return kernel;
}

cg_kernel *cg_find_kernel(const void *handle, const cg_driver *driver) {
    cg_lock_take(&lock);
    entry *known = find_entry(handle);
    if (known && !known->kernel && known->registered_name)
        known->kernel = kernel_named(known->registered_name);
    bool is_current =
        known && (known->asked_in ? known->asked_in == unloads : known->kernel != NULL);
    cg_kernel *kernel = is_current ? known->kernel : NULL;
    cg_lock_release(&lock);
    return is_current || !driver || !handle ? kernel : ask_driver(handle, driver);
}

cg_kernel *cg_kernel_of(const cg_call *call) {
    cg_pointer_map *recent = &call->thread->kernels;
    unsigned now = generation;
    cg_known_kernel *known = cg_map_find(recent, call->kernel);
    if (known && known->generation == now)
        return known->kernel;
    cg_kernel *kernel =
        cg_find_kernel(call->kernel, call->hook->driver_layer ? cg_driver_of(call) : NULL);
    known = cg_map_put(recent, call->kernel);
    if (known)
        *known = (cg_known_kernel){call->kernel, kernel, now};
    else if (call->kernel)
        cg_map_clear(recent);
    return kernel;
}

cg_item cg_journal_name_of(cg_kernel *kernel) {
    if (kernel && !kernel->journal_name && !cg_journal_is_nearly_full())
        kernel->journal_name = cg_intern_text(kernel->name);
    return kernel ? kernel->journal_name : 0;
}

bool cg_kernel_is_selected(cg_kernel *kernel) {
    enum { UNDECIDED, SELECTED, PASSED_OVER };
    const char *filter = cg_get_settings()->kernels;
    if (!filter || !kernel)
        return !filter;
    if (kernel->selection == UNDECIDED) {
        cg_arena scratch = {0};
        bool matches = cg_any_listed(cg_contains, kernel->name, filter) ||
                       cg_any_listed(cg_contains, cg_demangle(&scratch, kernel->name), filter);
        cg_arena_free(&scratch);
        kernel->selection = matches ? SELECTED : PASSED_OVER;
    }
    return kernel->selection == SELECTED;
}

const cg_signature *cg_signature_of(cg_kernel *kernel) {
    enum { UNEXAMINED, BEING_EXAMINED, EXAMINED };
    if (!kernel || !kernel->may_be_known)
        return NULL;
    int stage = UNEXAMINED;
    if (kernel->examination == UNEXAMINED &&
        atomic_compare_exchange_strong(&kernel->examination, &stage, BEING_EXAMINED)) {
        cg_arena scratch = {0};
        kernel->signature = cg_recognise_kernel(cg_demangle(&scratch, kernel->name));
        cg_arena_free(&scratch);
        kernel->examination = EXAMINED;
    }
    return kernel->examination == EXAMINED && kernel->signature.form ? &kernel->signature : NULL;
}

void cg_kernels_after_fork(void) {
    if (!cg_lock_reset(&lock))
        return;
    cg_map_abandon(&entries);
    memset((void *)by_name, 0, sizeof by_name);
}
