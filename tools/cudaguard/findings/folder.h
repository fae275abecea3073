/* The findings files in a folder. A zeroed set is empty. Kept until the command ends. */
#pragma once

#include "findings/file.h"
#include "findings/list.h"
#include "findings/unreadable.h"

typedef struct {
    cg_findings_file *files;
    size_t count;
    cg_unreadable unreadable; /* filled only when all runs are read */
} cg_stored;

/* With `run`, keeps that run's files only. Without, keeps all, and names each that it has to skip.
 * Returns false, with errno set, if the folder cannot be read. */
bool cg_read_stored(const char *folder, const char *run, cg_stored *stored);

/* Adds the findings to a list that does not own them. Returns false if memory has run out. */
bool cg_list_stored(const cg_stored *stored, cg_findings *list);
