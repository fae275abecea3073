/* Where a user's journals are kept on this machine: in a folder that only that user can open, on a
 * file system where a write to a mapped page cannot fail. */
#pragma once

#include "core/base/common.h"

#define CG_JOURNAL_FOLDERS 2

typedef struct {
    char path[48];
} cg_journal_folder;

/* One of the places, best first. Returns false if it is absent, or not private. */
bool cg_find_journal_folder(size_t index, cg_journal_folder *folder);

/* The best one that can be made and has room to spare. */
bool cg_make_journal_folder(cg_journal_folder *folder);

/* A process holds a lock on its journal for as long as it has it mapped. Unlike a pid, that means
 * the same in every container. */
bool cg_journal_is_in_use(int descriptor);

/* Removes what killed processes left, once nobody is likely to ask for it. */
void cg_remove_stale_journals(const cg_journal_folder *folder);

/* A pipe keeps only 4 KB of a write together, and launchers read in pieces. So a user's processes
 * take turns, by a lock on the folder. Both waits are bounded. */
int cg_await_turn_to_print(void);
void cg_end_turn_to_print(int turn);
