/* The folder for a user's journals on this machine. Only that user can open it, and it is on a file
 * system where a write to a mapped page cannot fail. */
#pragma once

#include "core/base/common.h"

#define CG_JOURNAL_FOLDERS 2

typedef struct {
    char path[48];
} cg_journal_folder;

/* Gets one of the possible folders; index 0 is the preferred one. Returns false if the folder does
 * not exist or is not private. */
bool cg_find_journal_folder(size_t index, cg_journal_folder *folder);

/* Finds or creates the first possible folder whose file system is safe and has enough free
 * space. */
bool cg_make_journal_folder(cg_journal_folder *folder);

/* Whether the journal's process is still running. A process holds a file lock on its journal while
 * it is mapped. Unlike a pid, the lock can be checked from any container. */
bool cg_journal_is_in_use(int descriptor);

/* Removes the journals of killed processes, once they are too old to be needed. */
void cg_remove_stale_journals(const cg_journal_folder *folder);

/* A user's processes take turns to print reports, by locking the folder. Reports could mix
 * otherwise, because a write to a pipe is atomic only up to 4 KiB, and launchers read in pieces.
 * Both functions wait with a time-out. */
int cg_await_turn_to_print(void);
void cg_end_turn_to_print(int turn);
