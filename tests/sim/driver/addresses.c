/* Addresses for device memory. The driver keeps freed ones from the host for a while, and gives
 * them to the next allocation that they fit. */
#include <sys/mman.h>

#include "driver/sim.h"

#define PAGE 4096
#define FLAGS (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)

typedef struct {
    void *start;
    size_t pages;
} range;

static range kept[64]; /* the oldest first */
static size_t kept_count;

/* Mapping takes microseconds, which would hide what the shim adds to an allocation. */
static bool stays_mapped(void) {
    static int setting = -1;
    if (setting < 0)
        setting = sim_setting_is("SIMGPU_FREED_MEMORY", "mapped");
    return setting;
}

static range remove_range(size_t index) {
    range removed = kept[index];
    memmove(kept + index, kept + index + 1, (--kept_count - index) * sizeof *kept);
    return removed;
}

void *sim_take_addresses(size_t size) {
    size_t pages = (size + PAGE - 1) / PAGE;
    void *reused = NULL;
    for (size_t i = kept_count; !reused && i-- > 0;)
        if (kept[i].pages == pages)
            reused = remove_range(i).start;
    if (reused && stays_mapped())
        return reused;
    void *start =
        mmap(reused, size, PROT_READ | PROT_WRITE, FLAGS | (reused ? MAP_FIXED : 0), -1, 0);
    return start == MAP_FAILED ? NULL : start;
}

void sim_return_addresses(void *start, size_t size) {
    if (kept_count == COUNT(kept)) {
        range oldest = remove_range(0);
        munmap(oldest.start, oldest.pages * PAGE);
    }
    if (stays_mapped() || mmap(start, size, PROT_NONE, FLAGS | MAP_FIXED, -1, 0) != MAP_FAILED)
        kept[kept_count++] = (range){start, (size + PAGE - 1) / PAGE};
}
