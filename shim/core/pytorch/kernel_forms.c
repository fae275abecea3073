/* PyTorch's kernels that assert on their input, from 1.6 on. */
#include "core/pytorch/kernel_forms.h"

#include "core/base/safe_read.h"

static int64_t number_at(const void *bytes, size_t offset, size_t width) {
    int32_t narrow = 0;
    int64_t wide = 0;
    memcpy(width == 4 ? (void *)&narrow : &wide, (const char *)bytes + offset, width);
    return width == 4 ? narrow : wide;
}

static int64_t number(const cg_launch_arguments *launch, int position) {
    return number_at(launch->arguments[position], 0,
                     strchr("iu", launch->signature->types[position]) ? 4 : 8);
}

/* A pointer, or a structure that starts with one. */
static const void *address(const cg_launch_arguments *launch, int position) {
    return (const void *)number_at(launch->arguments[position], 0, 8);
}

static cg_operand dense(const cg_launch_arguments *launch, cg_operand_kind kind) {
    const cg_kernel_form *form = launch->form;
    return (cg_operand){.kind = kind,
                        .name = kind == CG_LABELS ? "target" : "index",
                        .address = address(launch, form->tensor),
                        .element = launch->signature->element,
                        .dims = 1,
                        .sizes = {form->count < 0 ? 1 : number(launch, form->count)},
                        .strides = {1},
                        .limit = form->limit < 0 ? 0 : number(launch, form->limit),
                        .ignored = form->ignored < 0 ? 0 : number(launch, form->ignored)};
}

static size_t read_labels(const cg_launch_arguments *launch, cg_operand *out) {
    *out = dense(launch, CG_LABELS);
    return 1;
}

static size_t read_label_maps(const cg_launch_arguments *launch, cg_operand *out) {
    *out = dense(launch, CG_LABELS);
    /* The number of blocks for each map follows its size. Newer kernels are not told the batch's.
     */
    int64_t blocks = number(launch, launch->form->count + 1);
    out->sizes[0] *= blocks > 0 && launch->grid.x % blocks == 0 ? launch->grid.x / blocks : 0;
    return 1;
}

/* After its pointer, an accessor has 64-bit sizes and then strides. A THCDeviceTensor has 32-bit
 * strides and then sizes. */
static void read_shape(const cg_launch_arguments *launch, int position, int dims, cg_operand *out) {
    bool is_old = launch->signature->types[position] == 'D';
    size_t width = is_old ? 4 : 8;
    out->dims = dims;
    for (int i = 0; i < dims; i++) {
        out->sizes[i] = number_at(launch->arguments[position],
                                  8 + width * (size_t)(i + (is_old ? dims : 0)), width);
        out->strides[i] = number_at(launch->arguments[position],
                                    8 + width * (size_t)(i + (is_old ? 0 : dims)), width);
    }
}

static size_t read_label_tensor(const cg_launch_arguments *launch, cg_operand *out) {
    *out = dense(launch, CG_LABELS);
    read_shape(launch, launch->form->tensor, 1, out);
    return 1;
}

static size_t read_label_map_tensor(const cg_launch_arguments *launch, cg_operand *out) {
    *out = dense(launch, CG_LABELS);
    read_shape(launch, 1, 4, out); /* the scores, whose second size is the number of classes */
    out->limit = out->sizes[1];
    read_shape(launch, launch->form->tensor, 3, out);
    return 1;
}

static size_t read_tensor_info(const cg_launch_arguments *launch, cg_operand *out) {
    const void *info = launch->arguments[launch->form->tensor];
    size_t width = launch->signature->types[launch->form->tensor] == 'T' ? 4 : 8;
    *out = dense(launch, CG_INDICES);
    out->dims = (int)number_at(info, 8 + width * 2 * CG_MAX_DIMS, 4);
    if (out->dims < 1 || out->dims > CG_MAX_DIMS)
        return 0;
    for (size_t i = 0; i < (size_t)out->dims; i++) {
        out->sizes[i] = number_at(info, 8 + width * i, width);
        out->strides[i] = number_at(info, 8 + width * (CG_MAX_DIMS + i), width);
    }
    return 1;
}

static size_t read_gathered_rows(const cg_launch_arguments *launch, cg_operand *out) {
    *out = dense(launch, CG_INDICES);
    out->may_be_negative = *(const bool *)launch->arguments[8];
    return 1;
}

static size_t read_indices(const cg_launch_arguments *launch, cg_operand *out) {
    *out = dense(launch, CG_INDICES);
    return 1;
}

/* The number of columns follows that of the rows. */
static size_t read_weights(const cg_launch_arguments *launch, cg_operand *out) {
    *out = dense(launch, CG_WEIGHTS);
    out->name = "input";
    out->dims = 2;
    out->strides[0] = out->sizes[1] = number(launch, launch->form->count + 1);
    out->strides[1] = 1;
    return 1;
}

static size_t read_probabilities(const cg_launch_arguments *launch, cg_operand *out) {
    static const char *const names[] = {"input", "target"};
    for (size_t i = 0; i < CG_COUNT(names); i++) {
        out[i] = dense(launch, CG_PROBABILITIES);
        out[i].name = names[i];
        out[i].address =
            (const void *)number_at(launch->arguments[launch->form->tensor], 8 * (i + 1), 8);
    }
    return CG_COUNT(names);
}

/* A lambda's type does not say what it captures. These two start with an offset calculator, whose
 * sizes must multiply to the kernel's count and match their own magic numbers, which confirms it.
 */
typedef struct {
    int32_t dims;
    struct {
        uint32_t divisor, multiplier, shift;
    } sizes[CG_MAX_DIMS];
    uint32_t strides[CG_MAX_DIMS][3]; /* in bytes; the third operand is the index */
} offset_calculator;

typedef struct {
    offset_calculator offsets;
    const void *index;
    int64_t limit;
} gather_captures;

typedef struct {
    offset_calculator offsets;
    const void *out, *in;
    uint32_t index_count;
    const void *indices[CG_MAX_DIMS];
    int64_t limits[CG_MAX_DIMS];
} subscript_captures;

static bool is_divider(uint64_t divisor, uint32_t multiplier, uint32_t shift) {
    return divisor > 0 && shift < 32 && UINT64_C(1) << shift >= divisor &&
           multiplier == (((UINT64_C(1) << shift) - divisor) << 32) / divisor + 1;
}

static bool read_offsets(const cg_launch_arguments *launch, const offset_calculator *offsets,
                         cg_operand *out) {
    *out = (cg_operand){.kind = CG_INDICES, .name = "index", .element = launch->signature->element};
    uint64_t total = 1;
    if (offsets->dims < 0 || offsets->dims > CG_MAX_DIMS)
        return false;
    for (int i = 0; i < offsets->dims; i++) {
        uint32_t size = offsets->sizes[i].divisor;
        uint32_t stride = offsets->strides[i][2];
        if (!is_divider(size, offsets->sizes[i].multiplier, offsets->sizes[i].shift) ||
            stride % cg_element_size(out->element) || __builtin_mul_overflow(total, size, &total))
            return false;
        if (stride == 0)
            continue; /* the index is only repeated along this one */
        /* The calculator has reordered the dimensions, so they are put back in memory order. */
        int64_t step = (int64_t)(stride / cg_element_size(out->element));
        int at = out->dims++;
        for (; at > 0 && out->strides[at - 1] < step; at--) {
            out->sizes[at] = out->sizes[at - 1];
            out->strides[at] = out->strides[at - 1];
        }
        out->sizes[at] = size;
        out->strides[at] = step;
    }
    return total == (uint64_t)number(launch, 0);
}

/* A misplaced read would give an address here, which is far larger than any tensor. */
static bool is_plausible_limit(int64_t limit) {
    return limit > 0 && limit < INT64_C(1) << 36;
}

static size_t read_gather(const cg_launch_arguments *launch, cg_operand *out) {
    gather_captures captures;
    if (!cg_safe_read(launch->arguments[1], &captures, sizeof captures) ||
        !read_offsets(launch, &captures.offsets, out) || !is_plausible_limit(captures.limit))
        return 0;
    out->address = captures.index;
    out->limit = captures.limit;
    return 1;
}

/* The same with two operands, of which the index is the second. */
static size_t read_scatter_of_scalar(const cg_launch_arguments *launch, cg_operand *out) {
    struct {
        char sizes[offsetof(offset_calculator, strides)];
        uint32_t strides[CG_MAX_DIMS][2];
        const void *index;
        int64_t limit;
    } captures;
    if (!cg_safe_read(launch->arguments[1], &captures, sizeof captures))
        return 0;
    offset_calculator offsets = {0};
    memcpy(&offsets, captures.sizes, sizeof captures.sizes);
    for (size_t i = 0; i < CG_MAX_DIMS; i++)
        offsets.strides[i][2] = captures.strides[i][1];
    if (!read_offsets(launch, &offsets, out) || !is_plausible_limit(captures.limit))
        return 0;
    out->address = captures.index;
    out->limit = captures.limit;
    return 1;
}

static size_t read_subscripts(const cg_launch_arguments *launch, cg_operand *out) {
    static const char *const names[CG_MAX_OPERANDS] = {"index", "index2", "index3", "index4"};
    subscript_captures captures;
    cg_operand shape;
    if (!cg_safe_read(launch->arguments[1], &captures, sizeof captures) ||
        !read_offsets(launch, &captures.offsets, &shape) || captures.index_count > CG_MAX_OPERANDS)
        return 0;
    for (size_t i = 0; i < captures.index_count; i++) {
        if (!is_plausible_limit(captures.limits[i]))
            return 0;
        out[i] = shape;
        out[i].name = names[i];
        out[i].address = captures.indices[i];
        out[i].limit = captures.limits[i];
        out[i].may_be_negative = true;
    }
    return captures.index_count;
}

/* clang-format off */
const cg_kernel_form cg_kernel_forms[] = {
    /*                                                                                          tensor, count, limit, ignored */
    {"nll_loss_forward_reduce_cuda_kernel_1d",               NULL, "pppppbnl",    read_labels,           3, -1,  6,  7},
    {"nll_loss_forward_reduce_cuda_kernel_2d",               NULL, "pppppbnnnl",  read_labels,           3,  6,  8,  9},
    {"nll_loss_forward_no_reduce_cuda_kernel",               NULL, "lApppnn",     read_labels,           2,  0,  5,  6},
    {"nll_loss2d_forward_kernel",                            NULL, "pppppiiil",   read_label_maps,       3,  6,  5,  8},
    {"nll_loss2d_forward_kernel",                            NULL, "pppppbiiiil", read_label_maps,       3,  8,  7, 10},
    {"nll_loss2d_forward_no_reduce_kernel",                  NULL, "lAAApl",      read_label_map_tensor, 2, -1, -1,  5},
    {"cunn_ClassNLLCriterion_updateOutput_kernel1",          NULL, "pppppiil",    read_labels,           3, -1,  6,  7},
    {"cunn_ClassNLLCriterion_updateOutput_kernel",           NULL, "pppppiiiil",  read_labels,           3,  6,  8,  9},
    {"ClassNLLCriterion_updateOutput_no_reduce_kernel",      NULL, "iDDDpii",     read_label_tensor,     2, -1,  5,  6},
    {"cunn_SpatialClassNLLCriterion_updateOutput_kernel",    NULL, "pppppiiiiil", read_label_maps,       3,  8,  7, 10},
    {"SpatialClassNLLCriterion_updateOutput_no_reduce_kernel", NULL, "lDDDpl",    read_label_map_tensor, 2, -1, -1,  5},
    {"indexSelectSmallIndex",                                NULL, "tttiinl",     read_tensor_info,      2, -1,  6, -1},
    {"indexSelectLargeIndex",                                NULL, "tttiinnl",    read_tensor_info,      2, -1,  7, -1},
    {"vectorized_gather_kernel",                             NULL, "pppillllb",   read_gathered_rows,    2,  3,  5, -1},
    {"vectorized_elementwise_kernel",     "binary_cross_entropy_out_cuda", "iFV", read_probabilities,    2,  0, -1, -1},
    {"_scatter_gather_elementwise_kernel", "_gather_internal_kernel<false", "iF", read_gather,           1, -1, -1, -1},
    {"index_elementwise_kernel",          "index_kernel_impl<",             "nF", read_subscripts,       1, -1, -1, -1},
    {"index_elementwise_kernel",          "index_put_kernel_impl<",         "nF", read_subscripts,       1, -1, -1, -1},
    {"_scatter_gather_elementwise_kernel", "_gather_internal_kernel<true",  "iF", read_gather,           1, -1, -1, -1},
    {"_scatter_gather_elementwise_kernel", "_fill_internal_kernel<",        "iF", read_scatter_of_scalar, 1, -1, -1, -1},
    {"vectorized_scatter_kernel",                            NULL, "pppillllii",  read_indices,          2,  3,  5, -1},
    {"indexFuncSmallIndex",                                  NULL, "tttiinll??",  read_tensor_info,      2, -1,  6, -1},
    {"indexFuncLargeIndex",                                  NULL, "tttiinnll??", read_tensor_info,      2, -1,  7, -1},
    {"indexAddSmallIndex",                                   NULL, "tttiinl?",    read_tensor_info,      2, -1,  6, -1},
    {"indexAddLargeIndex",                                   NULL, "tttiinnl?",   read_tensor_info,      2, -1,  7, -1},
    {"EmbeddingBag_updateOutputKernel_sum_mean",        NULL, "ppppplllllippl?l", read_indices,          0,  5, 15, -1},
    {"EmbeddingBag_updateOutputKernel_max",               NULL, "ppppplllllpp?l", read_indices,          0,  5, 13, -1},
    {"renormRowsL1",                                         NULL, "pll",         read_weights,          0,  1, -1, -1, true},
    {"sampleMultinomialWithReplacement",                     NULL, "?iplnpp",     read_weights,          6,  3, -1, -1, true},
    {0},
};
/* clang-format on */
