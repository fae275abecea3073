#include "core/probe/values.h"

#include <math.h>

static float float_from_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static float from_half(uint16_t bits) {
    uint32_t exponent = bits >> 10 & 31;
    uint32_t fraction = bits & 1023;
    float size =
        exponent == 0
            ? (float)fraction / (1 << 24)
            : float_from_bits((exponent == 31 ? 255 : exponent + 112) << 23 | fraction << 13);
    return bits >> 15 ? -size : size;
}

static cg_value element_at(cg_element element, const void *copy, int64_t index) {
    switch (element) {
    case CG_UINT8:
        return ((const uint8_t *)copy)[index];
    case CG_INT32:
        return ((const int32_t *)copy)[index];
    case CG_INT64:
        return (cg_value)((const int64_t *)copy)[index];
    case CG_HALF:
        return from_half(((const uint16_t *)copy)[index]);
    case CG_BFLOAT16:
        return float_from_bits((uint32_t)((const uint16_t *)copy)[index] << 16);
    case CG_FLOAT:
        return ((const float *)copy)[index];
    default:
        return ((const double *)copy)[index];
    }
}

static void add_value(cg_values *all, cg_value value) {
    uint64_t position = all->count++;
    all->successors += position && value == all->last + 1;
    all->last = value;
    if (all->has_ignored && value == (cg_value)all->ignored)
        return;
    all->smallest = value < all->smallest ? value : all->smallest;
    all->largest = value > all->largest ? value : all->largest;
    cg_value limit = (cg_value)all->limit;
    if (all->kind == CG_PROBABILITIES ? value >= 0 && value <= 1
        : all->kind == CG_WEIGHTS ? value >= 0 && isfinite(value)
                                  : value >= (all->may_be_negative ? -limit : 0) && value < limit)
        return;
    if (all->bad_count++ == 0) {
        all->state = CG_VALUES_BAD;
        all->position = position;
        all->value = value;
    }
    all->all_bad_equal = all->all_bad_equal && value == all->value;
}

cg_values cg_scan_values(const cg_operand *operand, const void *copy) {
    cg_values all = {.state = CG_VALUES_IN_RANGE,
                     .kind = operand->kind,
                     .name = operand->name,
                     .address = operand->address,
                     .row_length = operand->kind == CG_WEIGHTS ? (uint64_t)operand->sizes[1] : 0,
                     .limit = operand->kind == CG_PROBABILITIES ? 1 : operand->limit,
                     .ignored = operand->ignored,
                     .has_ignored = operand->has_ignored || operand->kind == CG_LABELS,
                     .may_be_negative = operand->may_be_negative,
                     .is_double = operand->element == CG_DOUBLE,
                     .all_bad_equal = true,
                     .smallest = INFINITY,
                     .largest = -INFINITY};
    int64_t counters[CG_MAX_DIMS] = {0};
    int64_t index = 0;
    for (int dim = 0; dim >= 0;) {
        add_value(&all, element_at(operand->element, copy, index));
        for (dim = operand->dims - 1; dim >= 0 && ++counters[dim] == operand->sizes[dim]; dim--) {
            counters[dim] = 0;
            index -= (operand->sizes[dim] - 1) * operand->strides[dim];
        }
        index += dim >= 0 ? operand->strides[dim] : 0;
    }
    return all;
}
