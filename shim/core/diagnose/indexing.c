#include "core/diagnose/indexing.h"

#include <inttypes.h>

#include "core/diagnose/arguments.h"
#include "core/diagnose/pointer_text.h"

/* 0 if it is not known. */
static uint64_t count_elements(const cg_argument *argument) {
    const cg_pointer *pointer = &argument->pointer;
    bool is_sized = pointer->verdict == CG_POINTER_LIVE && !pointer->is_segment;
    return is_sized && argument->element_size ? cg_room_after(pointer) / argument->element_size : 0;
}

/* A scalar result or a small table would mislead, so sizes are held against the largest array. */
static const cg_argument *find_largest(const cg_argument_facts *arguments) {
    const cg_argument *largest = NULL;
    for (const cg_argument *one = arguments->list; one < arguments->list + arguments->count; one++)
        if (one->pointer.verdict == CG_POINTER_LIVE && !one->pointer.is_segment &&
            (!largest || cg_room_after(&one->pointer) > cg_room_after(&largest->pointer)))
            largest = one;
    return largest;
}

static uint64_t count_threads(cg_launch_shape shape) {
    uint64_t blocks = (uint64_t)shape.grid.x * shape.grid.y * shape.grid.z;
    uint64_t threads;
    return __builtin_mul_overflow(blocks, shape.block.x * shape.block.y * shape.block.z, &threads)
               ? UINT64_MAX
               : threads;
}

static bool advise_on_count(const cg_argument *array, const cg_argument *scalar, uint64_t threads,
                            cg_finding *finding) {
    uint64_t elements = count_elements(array);
    int64_t count;
    if (!elements || !cg_integer_argument(scalar, &count) || count <= (int64_t)elements)
        return false;
    bool is_byte_count = (uint64_t)count == array->pointer.bytes && count >= 64;
    /* A number that the grid was sized by is a count of elements. */
    if (!is_byte_count && ((uint64_t)count > threads || (uint64_t)count <= threads / 2))
        return false;
    cg_add_fix(finding,
               "%s is %" PRId64 ", but %s has room for only %" PRIu64 " element%s. If the kernel "
               "uses that many, %s at %s.",
               cg_argument_name(scalar).text, count, cg_argument_name(array).text, elements,
               cg_plural(elements),
               is_byte_count ? "multiply by the size of an element when you allocate"
                             : "allocate more",
               cg_short_place(&finding->arena, &array->pointer.allocated_site));
    return true;
}

static bool advise_on_counts(const cg_argument_facts *arguments, uint64_t threads,
                             cg_finding *finding) {
    const cg_argument *end = arguments->list + arguments->count;
    for (const cg_argument *array = arguments->list; array < end; array++)
        for (const cg_argument *scalar = arguments->list; scalar < end; scalar++)
            if (count_elements(array) > 1 && advise_on_count(array, scalar, threads, finding))
                return true;
    return false;
}

static bool advise_on_overflow(const cg_argument *largest, uint64_t threads, cg_finding *finding) {
    static const char advice[] = "more than a 32-bit int can count. Compute indices and offsets in "
                                 "64 bits, from the first multiplication on.";
    if (largest && count_elements(largest) > INT32_MAX)
        cg_add_fix(finding, "%s has %" PRIu64 " elements, which is %s",
                   cg_argument_name(largest).text, count_elements(largest), advice);
    else if (threads > INT32_MAX)
        cg_add_fix(finding, "The launch has %" PRIu64 " threads, which is %s", threads, advice);
    else if (largest && !largest->element_size && cg_room_after(&largest->pointer) > INT32_MAX)
        cg_add_fix(finding, "%s has %s, so its elements may be %s", cg_argument_name(largest).text,
                   cg_size(cg_room_after(&largest->pointer)).text, advice);
    else
        return false;
    return true;
}

static bool advise_on_negative(const cg_argument_facts *arguments, cg_finding *finding) {
    for (const cg_argument *one = arguments->list; one < arguments->list + arguments->count;
         one++) {
        int64_t value;
        /* Small negative numbers are often flags, such as a padding index. */
        if (one->type_class == CG_SIGNED_TYPE && one->size == 4 &&
            cg_integer_argument(one, &value) && value < INT16_MIN) {
            cg_add_fix(finding,
                       "%s is %" PRId64 ". If it is a size or an offset, it has overflowed 32 "
                       "bits: compute it and pass it as a 64-bit integer.",
                       cg_argument_name(one).text, value);
            return true;
        }
    }
    return false;
}

void cg_advise_on_indexing(const cg_argument_facts *arguments, cg_finding *finding) {
    uint64_t threads = count_threads(arguments->shape);
    const cg_argument *largest = find_largest(arguments);
    if (advise_on_counts(arguments, threads, finding) || advise_on_negative(arguments, finding) ||
        advise_on_overflow(largest, threads, finding))
        return;
    if (largest && count_elements(largest) && threads > count_elements(largest) &&
        !arguments->is_triton)
        cg_add_fix(finding,
                   "The launch has %" PRIu64 " threads, and its largest array, %s, has %" PRIu64
                   " element%s. Check that each thread compares its index with the size.",
                   threads, cg_argument_name(largest).text, count_elements(largest),
                   cg_plural(count_elements(largest)));
    else if (arguments->is_triton)
        cg_add_fix(finding, "Check the kernel's offsets and strides against these sizes, and that "
                            "each tl.load and tl.store has a mask.");
    else
        cg_add_fix(finding, "Check the kernel's indices against these sizes, and also any indices "
                            "or pointers that it reads from memory.");
}
