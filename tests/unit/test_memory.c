#include "unit.h"

#include <stdlib.h>

#include "core/base/pointer_map.h"
#include "core/diagnose/diagnose.h"
#include "core/pytorch/allocator_message.h"

#define GIB ((size_t)1 << 30)

static const char fragmented[] = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate "
                                 "2.00 GiB. GPU 0 has a total capacty of 10.00 GiB of "
                                 "which 512.00 MiB is free. Of the allocated memory 6.00 GiB is "
                                 "allocated by PyTorch, and 3.00 GiB is reserved by "
                                 "PyTorch but unallocated.\n";

static cg_finding *diagnose(cg_memory_facts memory) {
    cg_finding *finding = cg_finding_new();
    cg_diagnose(&(cg_facts){.code = 2, .gpu = {.known = true}, .memory = memory}, finding);
    return finding;
}

static void expect_fix(const char *settings, const char *fix) {
    cg_finding *finding = diagnose(
        (cg_memory_facts){.total = 10 * GIB, .knows_others = true, .allocator_settings = settings});
    assert_false(cg_apply_allocator_message("CUDA out of memory. Tried to allocate lots", finding));
    assert_true(cg_apply_allocator_message(fragmented, finding));
    assert_string_equal(cg_cause_name_of(finding), "memory.fragmented");
    assert_contains(finding->fixes.lines[finding->fixes.count - 1], fix);
    cg_finding_free(finding);
}

TEST(what_is_set_already_is_kept_and_not_advised) {
    expect_fix(NULL, "CONF=expandable_segments:True");
    expect_fix("max_split_size_mb:64", "CONF=max_split_size_mb:64,expandable_segments:True");
    expect_fix("expandable_segments:True", "empty_cache");
}

TEST(the_message_replaces_only_provisional_rows) {
    cg_finding *finding = diagnose((cg_memory_facts){.total = 10 * GIB, .has_cache = true});
    cg_add_detail(finding, "memory", "kept");
    assert_true(cg_apply_allocator_message(fragmented, finding));
    size_t kept = 0;
    for (size_t i = 0; i < finding->detail_count; i++) {
        assert_false(cg_equal(finding->details[i].label, "cache"));
        assert_false(finding->details[i].is_provisional);
        kept += cg_equal(finding->details[i].text, "kept");
    }
    assert_int_equal(kept, 1);
    cg_finding_free(finding);
}

TEST(what_was_not_counted_is_not_put_on_others) {
    cg_finding *finding = diagnose((cg_memory_facts){.requested = GIB,
                                                     .total = 10 * GIB,
                                                     .knows_held = true,
                                                     .held_is_partial = true,
                                                     .others = 9 * GIB});
    assert_string_equal(cg_cause_name_of(finding), "memory.unknown");
    cg_finding_free(finding);
}

TEST(the_map_keeps_what_was_not_removed) {
    static char keys[700];
    cg_pointer_map map = {.entry_size = sizeof(void *), .max_slots = 1024};
    for (size_t i = 0; i < sizeof keys; i++)
        assert_non_null(cg_map_put(&map, &keys[i]));
    for (size_t i = 0; i < sizeof keys; i += 3)
        cg_map_remove(&map, cg_map_find(&map, &keys[i]));
    for (size_t i = 0; i < sizeof keys; i++)
        assert_int_equal(cg_map_find(&map, &keys[i]) != NULL, i % 3 != 0);
    free(map.slots);
}

RUN_TESTS(T(the_message_replaces_only_provisional_rows),
          T(what_is_set_already_is_kept_and_not_advised),
          T(what_was_not_counted_is_not_put_on_others), T(the_map_keeps_what_was_not_removed))
