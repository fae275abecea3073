#include "state/pinned.h"

#include <sys/mman.h>

#include "core/probe/stream_poll.h"
#include "state/graphs.h"
#include "state/streams.h"

#define PARTS 64
#define TIMEOUT (2 * CG_SECOND)
#define MAX_SIZE ((size_t)1 << 30)

enum { UNSEEN, NOT_NEEDED_YET, NEEDED, PINNED, REFUSED };

static atomic_bool is_pinning;

size_t cg_pinned_size(void) {
    size_t limit = cg_get_settings()->values_limit;
    return limit < MAX_SIZE ? limit : MAX_SIZE;
}

static bool has_known_kernels(const cg_module *module, void *unused) {
    (void)unused;
    return cg_starts_with(cg_module_name(module), "libtorch");
}

static bool is_gpu_idle(void) {
    for (const cg_thread *thread = cg_first_thread(); thread; thread = thread->next)
        if (thread->flight & 1)
            return false;
    return !cg_may_have_pending_work() && cg_active_captures == 0;
}

/* The memory is the shim's own, and is only registered with CUDA. So it stays readable after a
 * fault, and after a reset that no hook saw. */
static int pin(const cg_driver *driver, cg_pinned *pinned) {
    if (!pinned->memory) {
        void *memory = mmap(NULL, cg_pinned_size(), PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        pinned->memory = memory == MAP_FAILED ? NULL : memory;
    }
    if (!pinned->memory || !driver->cuMemHostRegister_v2)
        return REFUSED;
    int status = driver->cuMemHostRegister_v2(pinned->memory, cg_pinned_size(), 0);
    return status == CUDA_SUCCESS || status == CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED ? PINNED
                                                                                         : REFUSED;
}

void cg_pin_if_idle(const cg_call *launch) {
    cg_context *context = cg_current_record(launch->thread);
    cg_pinned *pinned = &context->pinned;
    int state = pinned->state;
    if (state >= PINNED || context->gpu < 0 || cg_pinned_size() == 0)
        return;
    bool is_needed = state == NEEDED || (launch->launched && launch->launched->may_be_known) ||
                     (state == UNSEEN && cg_find_module(has_known_kernels, NULL, NULL));
    atomic_compare_exchange_strong(&pinned->state, &state, is_needed ? NEEDED : NOT_NEEDED_YET);
    if (!is_needed || !is_gpu_idle() || atomic_exchange(&is_pinning, true))
        return;
    /* Asked again, now that no other launch can start. */
    if (cg_gate_try_enter(&cg_capture_gate)) {
        if (pinned->state == NEEDED && is_gpu_idle())
            pinned->state = pin(cg_driver_of(launch), pinned);
        cg_gate_leave(&cg_capture_gate);
    }
    is_pinning = false;
}

void cg_await_pinning(void) {
    cg_current_thread->flight +=
        0; /* a full barrier: either this sees the pinning, or that sees this */
    for (uint64_t start = is_pinning ? cg_now() : 0; is_pinning && cg_now() - start < TIMEOUT;)
        cg_sleep(100 * CG_MICROSECOND);
}

void *cg_take_pinned(cg_pinned *pinned, size_t bytes, uint64_t *taken) {
    if (pinned->state != PINNED || bytes == 0 || bytes > cg_pinned_size())
        return NULL;
    size_t part_size = cg_pinned_size() / PARTS;
    size_t count = (bytes + part_size - 1) / part_size;
    for (size_t first = 0; first + count <= PARTS; first++) {
        uint64_t wanted = UINT64_MAX >> (PARTS - count) << first;
        uint64_t known = pinned->taken;
        if (!(known & wanted) &&
            atomic_compare_exchange_strong(&pinned->taken, &known, known | wanted)) {
            *taken |= wanted;
            return pinned->memory + first * part_size;
        }
    }
    return NULL;
}

void cg_return_pinned(cg_pinned *pinned, uint64_t taken) {
    pinned->taken &= ~taken;
}

void cg_forget_pinning(cg_pinned *pinned) {
    pinned->state = UNSEEN;
}

void cg_pinning_after_fork(void) {
    is_pinning = false;
}
