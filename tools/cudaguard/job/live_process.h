/* The facts that `attach` gives about a running process. */
#pragma once

#include <jansson.h>
#include <limits.h>

#include "findings/hangs.h"

typedef struct {
    int pid;
    bool is_guarded;
    char journal[PATH_MAX]; /* as this process can reach it, or "" */
    json_t *libraries;      /* the paths of CUDA's; the caller releases it */
} cg_live_process;

/* From its memory map. Returns false, with errno set, if that cannot be read. */
bool cg_read_live_process(int pid, cg_live_process *process);

/* One member of "processes" in docs/findings.md. `journal` may be NULL. */
json_t *cg_describe_process(const cg_live_process *process, const cg_journal_copy *journal);

/* The command that starts the process again, guarded. */
json_t *cg_restart_command(int pid);

/* The "processes" and the "restart" of the facts, as text. */
void cg_write_processes(cg_buffer *out, const json_t *job);
