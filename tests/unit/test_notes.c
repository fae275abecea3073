/* What becomes of a failed call that the program goes on from. */
#include <stdlib.h>

#include "errors/notes.h"
#include "unit.h"

static const cg_hook allocate = {"cudaMalloc", CG_ROLE_ALLOCATE};
static const cg_hook launch = {"cudaLaunchKernel", CG_ROLE_LAUNCH};

static void add_failure(cg_attempt attempt) {
    cg_notes_after_fork();
    assert_int_equal(cg_renew_note(attempt, &(cg_backtrace *){NULL}), CG_NEW_NOTE);
    cg_add_note_of(attempt, calloc(1, sizeof(cg_failure)));
}

/* Its `failure` says only whether the reporter was given one. */
static cg_note take_only_note(uint64_t key) {
    static cg_notes notes;
    assert_true(cg_take_notes(&notes));
    assert_int_equal(notes.count, 1);
    cg_free_failure(notes.list[0].failure);
    cg_retire_note(key);
    return notes.list[0];
}

TEST(a_retry_that_succeeds_drops_the_note_unexamined) {
    cg_attempt attempt = {1, 1, &allocate, .is_allocation = true};
    add_failure(attempt);
    cg_settle_notes(attempt, true);
    cg_note note = take_only_note(1);
    assert_true(note.is_dropped && !note.failure);
}

TEST(other_work_only_shows_that_the_program_went_on) {
    add_failure((cg_attempt){1, 1, &allocate, .is_allocation = true});
    cg_settle_notes((cg_attempt){0, 1, &launch}, true);
    cg_note note = take_only_note(1);
    assert_true(!note.is_dropped && !note.is_fresh && note.failure);
}

TEST(a_refused_launch_is_examined_although_another_thread_has_gone_on_from_it) {
    add_failure((cg_attempt){1, 1, &launch, .may_be_refusal = true});
    cg_attempt other_thread = {1, 2, &launch, .may_be_refusal = true};
    assert_int_equal(cg_renew_note(other_thread, NULL), CG_NO_CHANGE);
    cg_settle_notes(other_thread, true);
    assert_non_null(take_only_note(1).failure);
}

RUN_TESTS(T(a_retry_that_succeeds_drops_the_note_unexamined),
          T(other_work_only_shows_that_the_program_went_on),
          T(a_refused_launch_is_examined_although_another_thread_has_gone_on_from_it))
