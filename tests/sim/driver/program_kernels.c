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

static int use_memory(const work *item, const void *address, size_t size, size_t alignment) {
    return !sim_kernel_can_use(item->context, address, size) ? CUDA_ERROR_ILLEGAL_ADDRESS
           : size && (uintptr_t)address % alignment          ? CUDA_ERROR_MISALIGNED_ADDRESS
                                                             : WORK_DONE;
}

static void read_blur(work *item, void **arguments) {
    read_two_pointers(item, arguments);
    item->values[0] = ARGUMENT(int, 2);
}

static int blur(work *item) {
    size_t size = (size_t)item->values[0] * sizeof(float);
    TRY((CUresult)use_memory(item, item->from, size, sizeof(float)));
    return use_memory(item, item->to, size, sizeof(float));
}

static void read_three_pointers(work *item, void **arguments) {
    for (int i = 0; i < 3; i++)
        item->values[i] = ARGUMENT(int64_t, i);
}

static int add_three(work *item) {
    for (int i = 0; i < 3; i++)
        TRY((CUresult)use_memory(item, (void *)item->values[i], sizeof(float), sizeof(float)));
    return WORK_DONE;
}

/* It is launched with 64 threads in each block. */
static int fill_unchecked(work *item) {
    return use_memory(item, item->to, item->size * 64 * sizeof(float), sizeof(float));
}

static void read_image(work *item, void **arguments) {
    item->values[0] = ARGUMENT(int, 0);
    item->from = item->to = ((void **)arguments[0])[1];
}

static int copy_wide(work *item) {
    TRY((CUresult)use_memory(item, item->from, 16, 16));
    return use_memory(item, item->to, 16, 16);
}

const kernel_model sim_program_kernels[] = {
    {"blur", read_blur, blur},
    {"add_three", read_three_pointers, add_three},
    {"fill_unchecked", read_pointer, fill_unchecked},
    {"brighten", read_image, blur},
    {"copy_wide", read_two_pointers, copy_wide},
    {"store_one", read_pointer, store_one},
    {"store_later", read_pointer_and_count, store_later},
    {"check_positive", read_pointer_and_count, check_positive},
    {"check_in_helper", read_pointer_and_count, check_in_helper},
    {"handshake", read_two_pointers, handshake},
    {"_Z6updatei", read_value, update},
    {0},
};
