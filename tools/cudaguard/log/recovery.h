/* Reads the lines after an error, to see whether the job recovered from it. An error stands unless
 * they, or the last lines of its file, show a recovery. */
#pragma once

#include "log/window.h"

typedef enum {
    CG_NEEDS_PROGRESS,   /* it is enough that the job goes on */
    CG_NEEDS_RETRY,      /* the job must say that it tries again, and then go on */
    CG_NEEDS_COMPLETION, /* it must start again, and then finish */
} cg_recovery;

/* Returns the raw position at which the job is seen to have recovered. Otherwise it returns 0, and
 * sets `needed` to what the job still has to show. */
size_t cg_find_recovery(const cg_window *window, const cg_line *error, cg_recovery *needed);

/* Whether a file's last lines, after this raw position, show progress and no failure. */
bool cg_ends_well(const cg_window *window, size_t after);

typedef enum { CG_JOB_GOES_ON, CG_LOG_ENDS, CG_JOB_EXITS } cg_next_event;

/* What the next few lines show. A traceback counts as going on, since it has its own error. */
cg_next_event cg_event_after(const cg_window *window, const cg_line *line);

/* Whether the line shows work that was done, such as a training step. */
bool cg_shows_progress(const cg_line *line);
