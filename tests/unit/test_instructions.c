#include "unit.h"

#include <elf.h>

#include "core/stack/instructions.h"

#define AT 0x1000
#define CODE(text) {(const unsigned char *)(text), sizeof(text) - 1}

typedef struct {
    cg_bytes code; /* one whole instruction */
    cg_flow flow;
    uint64_t target;
} example;

static void expect(unsigned machine, const example *all, size_t count) {
    for (const example *one = all; one < all + count; one++) {
        cg_instruction seen = cg_decode_instruction(machine, one->code, AT);
        assert_int_equal(seen.size, one->code.size);
        assert_int_equal(seen.flow, one->flow);
        assert_int_equal(seen.target, one->target);
        for (size_t size = 0; size < one->code.size; size++)
            assert_int_equal(
                cg_decode_instruction(machine, (cg_bytes){one->code.data, size}, AT).size, 0);
    }
}

TEST(x86_64) {
    static const example all[] = {
        {CODE("\x48\x8d\x7c\x24\x08")},                     /* lea 8(%rsp), %rdi */
        {CODE("\x48\xba\x20\x00\x00\x00\x01\x00\x00\x00")}, /* movabs */
        {CODE("\x66\xc7\x05\x01\x00\x00\x00\x02\x00")},     /* movw $2, 1(%rip) */
        {CODE("\xf7\xc7\x01\x00\x00\x00")},                 /* test $1, %edi */
        {CODE("\xf7\xd8")},                                 /* neg %eax */
        {CODE("\x66\x0f\x3a\x22\xc0\x01")},                 /* pinsrd */
        {CODE("\xc5\xf8\x77")},                             /* vzeroupper */
        {CODE("\xc4\xe3\x79\x22\xc0\x01")},                 /* vpinsrd */
        {CODE("\x62\xf1\x7c\x48\x10\x47\x01")},             /* vmovups 64(%rdi), %zmm0 */
        {CODE("\x0f\x1f\x44\x00\x00"), CG_FLOW_NOP},
        {CODE("\x74\xfe"), CG_FLOW_BRANCH, AT},
        {CODE("\x0f\x85\x10\x00\x00\x00"), CG_FLOW_BRANCH, AT + 22},
        {CODE("\xe9\xf0\xff\xff\xff"), CG_FLOW_JUMP, AT - 11},
        {CODE("\xe8\x00\x00\x00\x00"), CG_FLOW_CALL},
        {CODE("\xff\x50\x10"), CG_FLOW_CALL},
        {CODE("\x3e\xff\xe0"), CG_FLOW_END},
        {CODE("\xc3"), CG_FLOW_END},
    };
    expect(EM_X86_64, all, CG_COUNT(all));
}

TEST(aarch64) {
    static const example all[] = {
        {CODE("\x40\x01\x80\x52")},                          /* mov w0, #10 */
        {CODE("\xff\xff\xff\x17"), CG_FLOW_JUMP, AT - 4},    /* b */
        {CODE("\x41\x00\x00\x54"), CG_FLOW_BRANCH, AT + 8},  /* b.ne */
        {CODE("\xe0\xff\xff\x35"), CG_FLOW_BRANCH, AT - 4},  /* cbnz */
        {CODE("\x60\x00\xf8\x37"), CG_FLOW_BRANCH, AT + 12}, /* tbnz */
        {CODE("\x01\x00\x00\x94"), CG_FLOW_CALL},
        {CODE("\x20\x00\x3f\xd6"), CG_FLOW_CALL},
        {CODE("\xc0\x03\x5f\xd6"), CG_FLOW_END},
        {CODE("\x1f\x20\x03\xd5"), CG_FLOW_NOP},
    };
    expect(EM_AARCH64, all, CG_COUNT(all));
}

RUN_TESTS(T(x86_64), T(aarch64))
