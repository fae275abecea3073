#include "watch/findings.h"

#include "base/files.h"
#include "base/lock.h"
#include "base/settings.h"
#include "diagnose/errors.h"
#include "journal/folder.h"
#include "report/deliver.h"
#include "watch/pytest.h"
#include "watch/store.h"

#define MOST_REFUSALS 20
#define MOST_NOTES 24
#define MOST_RECORDS 128
#define MOST_KEYS 1024
#define EXIT_PATIENCE (2 * CG_SECOND)

typedef struct {
    cg_finding *finding;
    cg_attempt attempt;
    bool in_python;
    bool is_fresh;
    bool is_dropped; /* kept, because a program that retries once will do so again */
} record;

CG_READ_MOSTLY atomic_int cg_fresh_notes;

static cg_lock lock;
static record records[MOST_RECORDS];
static size_t record_count;
static size_t refusal_count;
static uint64_t published_keys[MOST_KEYS];
static size_t key_count;

static bool is_note(const record *one) {
    return one->finding->severity == CG_NOTE && !one->is_dropped;
}

/* In Python most errors are exceptions that the script may catch, so only an allocation that was
 * the last GPU work is taken for the reason that the job failed. */
static cg_if_job_fails outlook(const record *one) {
    if (!one->in_python || (one->attempt.is_allocation && one->is_fresh))
        return CG_BECOMES_ERROR;
    return one->is_fresh ? CG_IS_MENTIONED : CG_STAYS_QUIET;
}

static bool store(void) {
    cg_finding *kept[MOST_RECORDS];
    size_t count = 0;
    for (size_t i = 0; i < record_count; i++)
        if (!records[i].is_dropped)
            kept[count++] = records[i].finding;
    return cg_store_findings(kept, count);
}

static void review_notes(void) {
    int fresh = 0;
    for (record *one = records; one < records + record_count; one++) {
        if (is_note(one))
            one->finding->if_job_fails = outlook(one);
        fresh += is_note(one) && one->is_fresh;
    }
    cg_fresh_notes = fresh;
    store();
}

static void print_in_turn(const cg_finding *finding, bool also_to_stderr) {
    int turn = cg_await_turn_to_print();
    cg_deliver_report(finding, also_to_stderr);
    cg_end_turn_to_print(turn);
}

static void publish(cg_finding *finding) {
    finding->severity = CG_ERROR;
    bool has_room = record_count < MOST_RECORDS;
    if (has_room)
        records[record_count++] = (record){.finding = finding};
    print_in_turn(finding, !store());
    if (!has_room)
        cg_finding_free(finding);
}

void cg_publish(cg_finding *finding) {
    int state = cg_lock_for_files(&lock);
    publish(finding);
    cg_unlock_after_files(&lock, state);
}

void cg_note_later_test(void) {
    cg_arena scratch = {0};
    const char *test = cg_current_test(&scratch);
    if (!test)
        return;
    int state = cg_lock_for_files(&lock);
    cg_finding *fault = NULL;
    for (record *one = records; one < records + record_count; one++)
        fault = cg_is_sticky(one->finding->error_code) ? one->finding : fault;
    if (fault && cg_add_later_test(fault, test))
        store();
    cg_unlock_after_files(&lock, state);
    cg_arena_free(&scratch);
}

static bool is_same_problem(const cg_finding *a, const cg_finding *b) {
    return cg_is_same_place(&a->site, &b->site) && cg_equal(a->cause, b->cause);
}

static bool was_published(uint64_t key) {
    for (size_t i = 0; i < key_count && i < MOST_KEYS; i++)
        if (published_keys[i] == key)
            return true;
    return false;
}

void cg_publish_once(cg_finding *finding, uint64_t key) {
    int state = cg_lock_for_files(&lock);
    bool is_repeat = was_published(key);
    published_keys[key_count++ % MOST_KEYS] = key;
    for (size_t i = 0; i < record_count; i++)
        is_repeat |= records[i].finding->severity == CG_ERROR &&
                     is_same_problem(records[i].finding, finding);
    if (!is_repeat && refusal_count++ == MOST_REFUSALS)
        cg_complain("more than %d places had work refused; the rest are not reported",
                    MOST_REFUSALS);
    if (!is_repeat && refusal_count <= MOST_REFUSALS)
        publish(finding);
    else
        cg_finding_free(finding);
    cg_unlock_after_files(&lock, state);
}

static void remove_record(record *one) {
    cg_finding_free(one->finding);
    memmove(one, one + 1, (size_t)(records + --record_count - one) * sizeof *one);
}

/* A new note replaces an older one about the same line, or else the oldest if there are many. */
static void make_room_for(const cg_finding *note) {
    size_t notes = 0;
    record *oldest = NULL;
    for (record *one = records; one < records + record_count; one++) {
        if (one->finding->severity != CG_NOTE)
            continue;
        if (is_same_problem(one->finding, note)) {
            remove_record(one);
            return;
        }
        notes++;
        oldest = oldest ? oldest : one;
    }
    if (notes >= MOST_NOTES)
        remove_record(oldest);
}

void cg_hold(cg_finding *finding, cg_attempt attempt, bool in_python) {
    int state = cg_lock_for_files(&lock);
    finding->severity = CG_NOTE;
    make_room_for(finding);
    if (record_count < MOST_RECORDS)
        records[record_count++] = (record){finding, attempt, in_python, .is_fresh = true};
    else
        cg_finding_free(finding);
    review_notes();
    cg_unlock_after_files(&lock, state);
}

bool cg_is_new_failure(cg_attempt attempt) {
    int state = cg_lock_for_files(&lock);
    bool is_new = !was_published(attempt.key);
    for (record *one = records; is_new && one < records + record_count; one++) {
        /* The figures of a failed allocation change, so each gets a finding of its own. */
        if (one->finding->severity != CG_NOTE || one->attempt.key != attempt.key ||
            attempt.is_allocation)
            continue;
        is_new = false;
        if (one->is_dropped || !one->is_fresh) {
            *one = (record){one->finding, attempt, one->in_python, .is_fresh = true};
            review_notes();
        }
    }
    cg_unlock_after_files(&lock, state);
    return is_new;
}

static bool is_retry(const cg_attempt *failed, const cg_attempt *success) {
    return failed->thread == success->thread &&
           (failed->is_allocation
                ? success->is_allocation && failed->hook->role == success->hook->role
                : failed->hook == success->hook);
}

void cg_settle_notes(cg_attempt success, bool is_work) {
    int state = cg_lock_for_files(&lock);
    bool changed = false;
    for (record *one = records; one < records + record_count; one++) {
        if (!is_note(one) || !one->is_fresh)
            continue;
        one->is_dropped = is_retry(&one->attempt, &success);
        one->is_fresh = !is_work && !one->is_dropped;
        changed |= !one->is_fresh;
    }
    if (changed)
        review_notes();
    cg_unlock_after_files(&lock, state);
}

static void conclude_note(cg_finding *note, bool failed) {
    bool is_error = failed && note->if_job_fails == CG_BECOMES_ERROR;
    /* A process that ends well has handled its errors, whatever becomes of the job. */
    if (is_error || !failed)
        note->if_job_fails = CG_STAYS_QUIET;
    if (is_error)
        note->severity = CG_ERROR;
    /* `run` sees the allocator's own message, and so can say more. */
    note->is_unreported = is_error && cg_get_settings()->run &&
                          cg_starts_with(note->cause, "memory.") && note->python.count > 0;
    bool stored = store();
    if (is_error && !(note->is_unreported && stored))
        print_in_turn(note, !stored);
}

void cg_findings_at_exit(int status) {
    /* A signal handler may have called exit() on the very thread that holds the lock. */
    for (uint64_t start = cg_now(); !cg_lock_try(&lock); cg_sleep(CG_MILLISECOND))
        if (cg_now() - start > EXIT_PATIENCE)
            return;
    const cg_finding *buried = NULL; /* under the output that has come since */
    for (size_t i = record_count; i-- > 0;)
        buried = records[i].finding->severity == CG_ERROR ? records[i].finding : buried;
    const cg_finding *mention = NULL;
    bool printed = false;
    for (record *one = records; one < records + record_count; one++) {
        if (!is_note(one))
            continue;
        conclude_note(one->finding, status != 0);
        printed |= one->finding->severity == CG_ERROR;
        mention = one->finding->if_job_fails == CG_IS_MENTIONED ? one->finding : mention;
    }
    cg_fresh_notes = 0;
    /* `cudaguard run` ends with a summary of its own, and a log keeps standard error clean. */
    if (!cg_get_settings()->run && !cg_get_settings()->log && (buried || (mention && !printed)))
        cg_print_reminder(buried ? buried : mention);
    cg_lock_release(&lock);
}

void cg_findings_after_fork(void) {
    cg_lock_reset(&lock);
    record_count = refusal_count = key_count = 0;
    cg_fresh_notes = 0;
    cg_store_after_fork();
}
