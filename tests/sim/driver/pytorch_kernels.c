/* Models of PyTorch's kernels that assert. They check what the real ones do, and compute nothing.
 */
#include "driver/sim.h"

enum { COUNT_OF, CLASSES, IGNORED };

static bool name_has(const work *item, const char *part) {
    return strstr(item->function->name, part) != NULL;
}

static bool name_ends_with(const work *item, const char *end) {
    const char *name = item->function->name;
    return strlen(name) > strlen(end) && strcmp(name + strlen(name) - strlen(end), end) == 0;
}

static void read_reduced_loss(work *item, void **arguments) {
    bool wide = name_ends_with(item, "llll");
    item->from = ARGUMENT(void *, 3);
    item->values[COUNT_OF] = wide ? ARGUMENT(int64_t, 6) : ARGUMENT(int, 6);
    item->values[CLASSES] = wide ? ARGUMENT(int64_t, 8) : ARGUMENT(int, 8);
    item->values[IGNORED] = ARGUMENT(int64_t, 9);
}

static void read_loss_gradient(work *item, void **arguments) {
    item->from = ARGUMENT(void *, 2);
    item->values[COUNT_OF] = ARGUMENT(int, 6);
    item->values[CLASSES] = name_ends_with(item, "iill") ? ARGUMENT(int64_t, 8) : ARGUMENT(int, 8);
    item->values[IGNORED] = ARGUMENT(int64_t, 9);
}

static int check_labels(work *item) {
    const int64_t *labels = item->from;
    if (!sim_is_accessible(labels, (size_t)item->values[COUNT_OF] * sizeof *labels))
        return CUDA_ERROR_ILLEGAL_ADDRESS;
    const char *place =
        name_has(item, "cunn_Class") ? "/src/THCUNN/ClassNLLCriterion.cu:108: void "
                                       "cunn_ClassNLLCriterion_updateOutput_kernel("
                                       "Dtype *, long *, int) [with Dtype = float, Acctype = float]"
        : name_has(item, "backward")
            ? "/src/ATen/native/cuda/Loss.cu:460: nll_loss_backward_reduce_cuda_kernel_2d"
            : "/src/ATen/native/cuda/Loss.cu:245: nll_loss_forward_reduce_cuda_kernel_2d";
    int state = WORK_DONE;
    for (int i = 0; i < item->values[COUNT_OF]; i++)
        if (labels[i] != item->values[IGNORED] &&
            (labels[i] < 0 || labels[i] >= item->values[CLASSES]))
            state = sim_fail_assertion(item, place, "t >= 0 && t < n_classes", i % 32);
    return state;
}

const kernel_model sim_pytorch_kernels[] = {
    {"nll_loss_forward_reduce_cuda_kernel_2d", read_reduced_loss, check_labels},
    {"cunn_ClassNLLCriterion_updateOutput_kernelI", read_reduced_loss, check_labels},
    {"nll_loss_backward_reduce_cuda_kernel_2d", read_loss_gradient, check_labels},
    {0},
};
