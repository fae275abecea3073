#include "core/probe/operand.h"

#define MAX_ELEMENTS (INT64_C(1) << 40)

size_t cg_element_size(cg_element element) {
    static const size_t sizes[] = {[CG_UINT8] = 1,    [CG_INT32] = 4, [CG_INT64] = 8, [CG_HALF] = 2,
                                   [CG_BFLOAT16] = 2, [CG_FLOAT] = 4, [CG_DOUBLE] = 8};
    return sizes[element];
}

size_t cg_operand_span(const cg_operand *operand) {
    int64_t last = 0;
    int64_t count = 1;
    for (int i = 0; i < operand->dims; i++) {
        int64_t reach;
        if (operand->sizes[i] < 1 || operand->strides[i] < 0 ||
            __builtin_mul_overflow(operand->sizes[i] - 1, operand->strides[i], &reach) ||
            __builtin_mul_overflow(count, operand->sizes[i], &count) || reach > MAX_ELEMENTS ||
            count > MAX_ELEMENTS)
            return 0;
        last += reach;
    }
    return operand->address ? (size_t)(last + 1) * cg_element_size(operand->element) : 0;
}
