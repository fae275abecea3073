#include "core/journal/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/base/files.h"
#include "core/journal/layout.h"

#define MIN_FREE_BYTES (32 << 20) /* leaves a container's small /dev/shm to data loaders */
#define STALE_SECONDS 60
#define STALE_SECONDS_WITH_OUT (24 * 60 * 60)
#define TURN_TIMEOUT CG_SECOND
#define READER_TIMEOUT (100 * CG_MILLISECOND)

enum { TMPFS = 0x01021994, EXT4 = 0xef53, XFS = 0x58465342 };

static const char *const parents[CG_JOURNAL_FOLDERS] = {"/dev/shm", "/tmp"};

bool cg_find_journal_folder(size_t index, cg_journal_folder *folder) {
    snprintf(folder->path, sizeof folder->path, "%s/cudaguard-%u", parents[index], geteuid());
    struct stat status;
    return lstat(folder->path, &status) == 0 && S_ISDIR(status.st_mode) &&
           status.st_uid == geteuid() && (status.st_mode & 077) == 0;
}

/* On a remote or copy-on-write file system, a full disk would kill the process with SIGBUS. */
static bool is_safe_to_map(const char *parent) {
    struct statfs system;
    return statfs(parent, &system) == 0 &&
           (system.f_type == TMPFS || system.f_type == EXT4 || system.f_type == XFS) &&
           (system.f_blocks == 0 || system.f_bavail >= MIN_FREE_BYTES / (uint64_t)system.f_bsize);
}

bool cg_make_journal_folder(cg_journal_folder *folder) {
    for (size_t i = 0; i < CG_JOURNAL_FOLDERS; i++) {
        if (!is_safe_to_map(parents[i]))
            continue;
        if (!cg_find_journal_folder(i, folder))
            mkdir(folder->path, 0700);
        if (cg_find_journal_folder(i, folder))
            return true;
    }
    return false;
}

bool cg_journal_is_in_use(int descriptor) {
    return flock(descriptor, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

static void remove_if_stale(const char *path, void *unused) {
    (void)unused;
    size_t size;
    struct stat status;
    time_t age = stat(path, &status) == 0 ? time(NULL) - status.st_mtime : 0;
    int descriptor = age > STALE_SECONDS ? cg_open_regular(path, &size) : -1;
    if (descriptor < 0)
        return;
    cg_item out;
    bool has_folder = pread(descriptor, &out, sizeof out, offsetof(cg_journal, out)) > 0 && out;
    if ((!has_folder || age > STALE_SECONDS_WITH_OUT) && !cg_journal_is_in_use(descriptor))
        unlink(path);
    close(descriptor);
}

void cg_remove_stale_journals(const cg_journal_folder *folder) {
    cg_list_folder(folder->path, CG_JOURNAL_SUFFIX, remove_if_stale, NULL);
}

int cg_await_turn_to_print(void) {
    cg_journal_folder folder;
    int turn = -1;
    for (size_t i = 0; i < CG_JOURNAL_FOLDERS && turn < 0; i++)
        if (cg_find_journal_folder(i, &folder))
            turn = open(folder.path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    for (uint64_t start = cg_now(); turn >= 0 && flock(turn, LOCK_EX | LOCK_NB) != 0 &&
                                    errno == EWOULDBLOCK && cg_now() - start < TURN_TIMEOUT;)
        cg_sleep(CG_MILLISECOND);
    return turn;
}

static bool has_unread_output(void) {
    struct stat status;
    int unread = 0;
    return fstat(STDERR_FILENO, &status) == 0 && S_ISFIFO(status.st_mode) &&
           ioctl(STDERR_FILENO, FIONREAD, &unread) == 0 && unread > 0;
}

void cg_end_turn_to_print(int turn) {
    if (turn < 0)
        return;
    for (uint64_t start = cg_now(); has_unread_output() && cg_now() - start < READER_TIMEOUT;)
        cg_sleep(CG_MILLISECOND);
    flock(turn, LOCK_UN); /* otherwise a child that was forked meanwhile would keep the lock */
    close(turn);
}
