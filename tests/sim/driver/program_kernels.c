/* Models of the kernels in tests/programs. */
#include "driver/sim.h"

static void read_pointer(work *item, void **arguments) {
    item->to = ARGUMENT(void *, 0);
}

static void read_pointer_and_count(work *item, void **arguments) {
    item->to = ARGUMENT(void *, 0);
    item->values[0] = ARGUMENT(int, 1);
}

static void read_two_pointers(work *item, void **arguments) {
    item->to = ARGUMENT(void *, 0);
    item->from = ARGUMENT(void *, 1);
}

static int store_one(work *item) {
    if (!sim_is_accessible(item->to, sizeof(int)))
        return CUDA_ERROR_ILLEGAL_ADDRESS;
    if ((uintptr_t)item->to % sizeof(int))
        return CUDA_ERROR_MISALIGNED_ADDRESS;
    *(int *)item->to = 1;
    return WORK_DONE;
}

static int check_all(work *item, const char *place, const char *expression) {
    const int *values = item->to;
    if (!sim_is_accessible(values, (size_t)item->values[0] * sizeof *values))
        return CUDA_ERROR_ILLEGAL_ADDRESS;
    int state = WORK_DONE;
    for (int i = 0; i < item->values[0]; i++)
        if (values[i] <= 0)
            state = sim_fail_assertion(item, place, expression, i);
    return state;
}

static int check_positive(work *item) {
    return check_all(item, "kernels.cuh:9: void check_positive(const int *, int)", "values[i] > 0");
}

static int check_in_helper(work *item) {
    return check_all(item, "kernels.cuh:13: void require_positive(int)", "value > 0");
}

static void read_value(work *item, void **arguments) {
    item->values[0] = ARGUMENT(int, 0);
}

static int update(work *item) {
    return item->values[0] < 10
               ? WORK_DONE
               : sim_fail_assertion(item, "namesakes.cu:6: void limits::check(int)", "n < 10", 0);
}

static int store_later(work *item) {
    item->started_at = item->started_at ? item->started_at : sim_now();
    return sim_now() - item->started_at < (uint64_t)item->values[0] * 1000000 ? WORK_PENDING
                                                                              : store_one(item);
}

static int handshake(work *item) {
    TRY((CUresult)store_one(item));
    if (!sim_is_accessible(item->from, sizeof(int)))
        return CUDA_ERROR_ILLEGAL_ADDRESS;
    return __atomic_load_n((const int *)item->from, __ATOMIC_RELAXED) ? WORK_DONE : WORK_PENDING;
}

const kernel_model sim_program_kernels[] = {
    {"store_one", read_pointer, store_one},
    {"store_later", read_pointer_and_count, store_later},
    {"check_positive", read_pointer_and_count, check_positive},
    {"check_in_helper", read_pointer_and_count, check_in_helper},
    {"handshake", read_two_pointers, handshake},
    {"_Z6updatei", read_value, update},
    {0},
};
