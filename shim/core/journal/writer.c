#include "core/journal/writer.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "core/base/files.h"
#include "core/base/lock.h"
#include "core/journal/folder.h"
#include "core/probe/process.h"

#define STEP (64 << 10) /* a whole number of pages everywhere */
#define RESERVE (512 << 10)
#define BUCKETS 32768

static cg_journal unstarted;
CG_READ_MOSTLY _Atomic(cg_journal *) cg_current_journal = &unstarted;

static cg_lock lock;
static bool was_started;
static atomic_size_t used;
static size_t file_size;
static bool file_can_grow;
static cg_item buckets[BUCKETS];
static cg_file_name name;
static char path[sizeof(cg_journal_folder) + sizeof name];

static cg_lock copy_lock;
static bool has_copy;
/* Named when the journal starts, because _exit may have no stack for it. "" if none is kept. */
static char copy_path[PATH_MAX], partial_copy_path[PATH_MAX];

static bool map_memory(char *start, size_t size) {
    return mmap(start, size, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0) != MAP_FAILED;
}

/* Puts the file behind the next step of the memory, which is still untouched. The blocks are
 * claimed first: a write to a hole could raise SIGBUS, and passing the size limit SIGXFSZ. */
static bool extend_file(char *start) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < file_size + STEP ||
        file_size + STEP > CG_MAX_JOURNAL_FILE_SIZE)
        return false;
    int descriptor =
        open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | (file_size ? 0 : O_CREAT | O_EXCL), 0600);
    if (descriptor < 0)
        return false;
    /* The mapping keeps the lock when the descriptor is closed. */
    bool is_ready = (file_size || flock(descriptor, LOCK_EX | LOCK_NB) == 0) &&
                    posix_fallocate(descriptor, (off_t)file_size, STEP) == 0;
    bool is_mapped =
        is_ready && mmap(start + file_size, STEP, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
                         descriptor, (off_t)file_size) != MAP_FAILED;
    close(descriptor);
    if (is_mapped)
        file_size += STEP;
    else if (is_ready)
        map_memory(start + file_size, STEP); /* a failed mmap may have left a gap */
    return is_mapped;
}

static cg_item add_item(char *start, const void *content, size_t size) {
    size_t item = used + sizeof(cg_item_header);
    size_t end = item + (size + 7) / 8 * 8;
    if (used == 0 || end > CG_JOURNAL_SIZE)
        return 0;
    while (file_can_grow && end > file_size)
        file_can_grow = extend_file(start);
    ((cg_item_header *)(start + item))[-1].size = (uint32_t)size;
    if (content)
        memcpy(start + item, content, size);
    used = end;
    return (cg_item)item;
}

static cg_item add_text(cg_journal *journal, const char *text) {
    return text ? add_item((char *)journal, text, strlen(text) + 1) : 0;
}

static void create_file(char *start) {
    cg_journal_folder folder;
    if (!cg_get_settings()->journal || !cg_make_journal_folder(&folder))
        return;
    cg_remove_stale_journals(&folder);
    snprintf(path, sizeof path, "%s/%s" CG_JOURNAL_SUFFIX, folder.path, name.text);
    file_can_grow = extend_file(start);
    if (!file_can_grow)
        unlink(path);
}

static void name_copy(const cg_settings *settings) {
    copy_path[0] = '\0';
    if (settings->out && settings->journal)
        snprintf(copy_path, sizeof copy_path, "%s/%s" CG_JOURNAL_SUFFIX, settings->out, name.text);
    if (!cg_name_partial_file(copy_path, partial_copy_path))
        copy_path[0] = '\0';
}

static void create_journal(void) {
    cg_journal *journal = mmap(NULL, CG_JOURNAL_SIZE, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (journal == MAP_FAILED)
        return;
    const cg_settings *settings = cg_get_settings();
    cg_process process = cg_probe_process();
    name = cg_own_file_name();
    name_copy(settings);
    create_file((char *)journal);
    used = sizeof *journal;
    journal->pid = process.pid;
    journal->rank = process.rank;
    journal->wait_limit = settings->wait_limit;
    snprintf(journal->host, sizeof journal->host, "%s", process.host);
    snprintf(journal->run, sizeof journal->run, "%s", settings->run ? settings->run : "");
    journal->out = add_text(journal, settings->out);
    journal->mode = unstarted.mode;
    journal->delay_is_over = unstarted.delay_is_over;
    journal->has_error = unstarted.has_error;
    journal->magic = CG_JOURNAL_MAGIC;
    cg_current_journal = journal;
}

/* Other threads are using the header meanwhile. */
static const char *copy_summary(void) {
    static uint32_t words[CG_JOURNAL_SUMMARY_SIZE / sizeof(uint32_t)];
    const _Atomic uint32_t *live = cg_own_item(0);
    for (size_t i = 0; i < CG_COUNT(words); i++)
        words[i] = atomic_load_explicit(&live[i], memory_order_relaxed);
    return (const char *)words;
}

/* A size of 0 removes the copy. A whole one may be torn, which its readers allow for. The caller
 * holds copy_lock. */
static bool keep_copy(size_t size) {
    if (size == 0 && has_copy)
        unlink(copy_path);
    has_copy = size > 0 && copy_path[0];
    return has_copy && cg_replace_private_file(
                           copy_path, partial_copy_path,
                           size == CG_JOURNAL_SUMMARY_SIZE ? copy_summary() : cg_own_item(0), size);
}

void cg_update_journal_copy(void) {
    int state = cg_lock_for_files(&copy_lock);
    if (used && !cg_own_journal()->has_exited && copy_path[0] &&
        cg_make_folder(cg_get_settings()->out))
        keep_copy(cg_has_overdue(cg_own_reader()) ? used : CG_JOURNAL_SUMMARY_SIZE);
    cg_unlock_after_files(&copy_lock, state);
}

void cg_start_journal(void) {
    int state = cg_lock_for_files(&lock);
    bool is_first = !was_started;
    if (is_first)
        create_journal();
    was_started = true;
    cg_unlock_after_files(&lock, state);
    if (is_first)
        cg_update_journal_copy();
}

void cg_set_mode(cg_mode mode) {
    cg_lock_take(&lock); /* or a journal that is being started could miss it */
    cg_write_mode(cg_own_journal(), mode);
    cg_lock_release(&lock);
}

cg_journal_reader cg_own_reader(void) {
    const cg_journal *journal = cg_own_journal();
    return (cg_journal_reader){journal, journal == &unstarted ? sizeof unstarted : CG_JOURNAL_SIZE};
}

cg_item cg_add_item(size_t size) {
    int state = cg_lock_for_files(&lock);
    cg_item item = add_item(cg_own_item(0), NULL, size);
    cg_unlock_after_files(&lock, state);
    return item;
}

static cg_item_header *header_of(cg_item item) {
    return (cg_item_header *)cg_own_item(item) - 1;
}

cg_item cg_intern(const void *content, size_t size) {
    cg_item *bucket = &buckets[cg_mix(0, cg_hash(CG_HASH_SEED, content, size)) % BUCKETS];
    int state = cg_lock_for_files(&lock);
    cg_item item = *bucket;
    while (item && (header_of(item)->size != size || memcmp(cg_own_item(item), content, size) != 0))
        item = header_of(item)->same_hash;
    if (!item && (item = add_item(cg_own_item(0), content, size))) {
        header_of(item)->same_hash = *bucket;
        *bucket = item;
    }
    cg_unlock_after_files(&lock, state);
    return item;
}

cg_item cg_intern_text(const char *text) {
    return text ? cg_intern(text, strlen(text) + 1) : 0;
}

bool cg_journal_is_nearly_full(void) {
    return used == 0 || used > CG_JOURNAL_SIZE - RESERVE;
}

void cg_end_journal(int exit_status) {
    cg_journal *journal = cg_own_journal();
    /* A child of vfork shares this memory. */
    if (journal->pid != getpid() || journal->has_exited)
        return;
    journal->launches_at_exit = cg_count_launches(cg_own_reader());
    journal->exit_status = (uint8_t)exit_status;
    journal->exit_time = time(NULL);
    journal->has_exited = true;
    bool is_for_run = journal->run[0];
    bool tells =
        cg_has_overdue(cg_own_reader()) && (is_for_run || cg_signal_in_status(exit_status));
    bool is_kept = false;
    if (cg_lock_try(&copy_lock)) {
        is_kept = keep_copy(tells ? used : is_for_run ? CG_JOURNAL_SUMMARY_SIZE : 0);
        cg_lock_release(&copy_lock);
    }
    /* The folder may not be the one that `run` reads, or may be gone by then. */
    if (file_size && (!is_for_run || (is_kept && !journal->has_error)))
        unlink(path);
}

void cg_count_exec(int change) {
    cg_journal *journal = cg_own_journal();
    if (journal->pid == getpid())
        journal->pending_execs += change;
}

void cg_journal_after_fork(void) {
    cg_journal *parents = cg_own_journal();
    cg_lock_reset(&lock);
    cg_lock_reset(&copy_lock);
    if (parents != &unstarted) {
        unstarted.mode = parents->mode;
        unstarted.delay_is_over = parents->delay_is_over;
        cg_current_journal = &unstarted;
        /* Not unmapped: a hooked call that forked may still write here. */
        map_memory((char *)parents, CG_JOURNAL_SIZE);
        memset(buckets, 0, sizeof buckets);
    }
    unstarted.has_error = false;
    used = file_size = 0;
    was_started = file_can_grow = has_copy = false;
}
