#include "unit.h"

#include "core/loader/modules.h"

TEST(a_gap_between_segments_is_not_part_of_a_module) {
    static const char memory[300];
    const ElfW(Phdr) segments[] = {{.p_type = PT_LOAD, .p_vaddr = 0, .p_memsz = 100},
                                   {.p_type = PT_NOTE, .p_vaddr = 100, .p_memsz = 100},
                                   {.p_type = PT_LOAD, .p_vaddr = 200, .p_memsz = 50}};
    uintptr_t base = (uintptr_t)memory;
    cg_module module = {
        .base = base, .start = base, .end = base + 250, .segments = segments, .segment_count = 3};
    assert_ptr_equal(cg_segment_at(&module, &memory[99]), &segments[0]);
    assert_ptr_equal(cg_segment_at(&module, &memory[200]), &segments[2]);
    assert_false(cg_module_holds(&module, &memory[100]));
    assert_false(cg_module_holds(&module, &memory[199]));
    assert_false(cg_module_holds(&module, &memory[250]));
}

RUN_TESTS(T(a_gap_between_segments_is_not_part_of_a_module))
