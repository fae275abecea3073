/* What the journal keeps, and that its reader is safe on any bytes. */
#include <stdlib.h>

#include "core/journal/backtraces.h"
#include "fake_driver.h"
#include "unit.h"

static size_t count_pending(cg_journal_reader journal) {
    size_t count;
    free(cg_list_pending_launches(journal, &count));
    return count;
}

static int line_of(cg_journal_reader journal, const cg_site_item *site) {
    cg_backtrace *backtrace = cg_read_backtrace(journal, site);
    int line = backtrace && backtrace->python.count ? backtrace->python.frames[0].line : 0;
    cg_release_backtrace(backtrace);
    return line;
}

static bool has_dropped_work(void *stream) {
    return is_pending(stream, cg_marks_of(record_of(stream))->dropped);
}

TEST(equal_items_are_stored_once) {
    cg_item item = cg_intern_text("train.py");
    assert_int_equal(cg_intern_text("train.py"), item);
    assert_int_not_equal(cg_intern_text("train.pyi"), item);
    assert_string_equal(cg_read_text(cg_own_reader(), item), "train.py");
}

TEST(a_backtrace_is_read_as_it_was_written) {
    cg_frame frames[] = {{.function = "step", .file = "a.py", .line = 7},
                         {.function = "main", .file = "b.py", .line = 90}};
    cg_code_place calls[] = {{"/lib/libops.so", 0xabc, 0x1234}};
    cg_site_item site = {cg_write_backtrace(
        &(cg_backtrace){.python = {frames, 2}, .calls = calls, .call_count = 1})};
    cg_backtrace *read = cg_read_backtrace(cg_own_reader(), &site);
    assert_int_equal(read->python.count, 2);
    assert_string_equal(read->python.frames[0].function, "step");
    assert_string_equal(read->python.frames[1].file, "b.py");
    assert_int_equal(read->python.frames[1].line, 90);
    assert_int_equal(read->call_count, 1);
    assert_string_equal(read->calls[0].module, "/lib/libops.so");
    assert_int_equal(read->calls[0].identity, 0xabc);
    assert_int_equal(read->calls[0].offset, 0x1234);
    cg_release_backtrace(read);
}

TEST(pending_work_is_listed_latest_first) {
    queue_work(STREAM_A, "k", 1);
    queue_work(STREAM_B, "k", 2);
    queue_work(STREAM_A, "k", 3);
    synchronize(STREAM_B);
    size_t count;
    cg_pending_launch *list = cg_list_pending_launches(cg_own_reader(), &count);
    assert_int_equal(count, 2);
    assert_int_equal(line_of(cg_own_reader(), list[0].site), 3);
    assert_int_equal(line_of(cg_own_reader(), list[1].site), 1);
    free(list);
}

TEST(a_loop_does_not_push_out_older_work) {
    queue_work(STREAM_A, "k", 1);
    for (int i = 0; i < 3 * CG_RING_SIZE; i++)
        queue_work(STREAM_A, "k", 2);
    assert_int_equal(count_pending(cg_own_reader()), 2);
    assert_false(has_dropped_work(STREAM_A));
}

TEST(work_that_is_pushed_out_leaves_a_mark_until_it_completes) {
    for (int line = 1; line <= CG_RING_SIZE; line++)
        queue_work(STREAM_A, "k", line);
    assert_false(has_dropped_work(STREAM_A));
    queue_work(STREAM_B, "k", CG_RING_SIZE + 1);
    assert_true(has_dropped_work(STREAM_A));
    assert_false(has_dropped_work(STREAM_B));
    synchronize(STREAM_A);
    assert_false(has_dropped_work(STREAM_A));
}

TEST(a_full_journal_refuses_new_items_and_keeps_the_old) {
    cg_item first = cg_intern_text("first");
    while (!cg_journal_is_nearly_full())
        assert_int_not_equal(cg_add_item(4096), 0);
    assert_int_not_equal(cg_intern_text("a fault's site"), 0);
    assert_int_equal(cg_add_item(1 << 20), 0);
    assert_int_equal(cg_intern_text("first"), first);
}

TEST(a_copy_that_is_cut_short_gives_no_wrong_line) {
    queue_work(STREAM_A, "k", 12);
    size_t whole = cg_add_item(0);
    size_t sizes_with_line = 0;
    for (size_t size = sizeof(cg_journal); size <= whole; size += 8) {
        cg_journal_reader copy = {memcpy(malloc(size), cg_own_journal(), size), size};
        size_t count;
        cg_pending_launch *list = cg_list_pending_launches(copy, &count);
        int line = count ? line_of(copy, list[0].site) : 0;
        assert_true(line == 0 || line == 12);
        sizes_with_line += line == 12;
        free(list);
        free((void *)copy.header);
    }
    assert_true(sizes_with_line > 0);
}

TEST(bad_offsets_are_refused) {
    cg_item item = cg_intern("unended", 7);
    cg_journal_reader journal = cg_own_reader();
    assert_null(cg_read_text(journal, item));
    assert_null(cg_read_item(journal, item, 8));
    assert_null(cg_read_item(journal, item + 1, 1));
    assert_null(cg_read_item(journal, 8, 1));
    assert_null(cg_read_item(journal, UINT32_MAX - 7, 1));
}

RUN_TESTS(T_AFRESH(equal_items_are_stored_once), T_AFRESH(a_backtrace_is_read_as_it_was_written),
          T_AFRESH(pending_work_is_listed_latest_first),
          T_AFRESH(a_loop_does_not_push_out_older_work),
          T_AFRESH(work_that_is_pushed_out_leaves_a_mark_until_it_completes),
          T_AFRESH(a_full_journal_refuses_new_items_and_keeps_the_old),
          T_AFRESH(a_copy_that_is_cut_short_gives_no_wrong_line), T_AFRESH(bad_offsets_are_refused))
