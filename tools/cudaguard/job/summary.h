/* The last lines that `run` prints. */
#pragma once

#include "findings/list.h"
#include "job/job.h"

typedef struct {
    cg_findings merged;    /* ordered and folded */
    cg_finding *mention;   /* a note to show, if there is no error */
    bool error_is_missing; /* a process had one, and it is in no file that could be read */
    bool root_was_just_printed;
    bool knows_launches, saw_cuda_start;
    uint64_t launches;
    size_t processes;          /* that launched */
    size_t ended_without_exit; /* processes */
    bool abort_may_be_fault;   /* the driver aborts a process after a core dump */
} cg_summary;

/* Ends the job's last line, and says what `run` did to the job or its output. */
void cg_begin_summary(const cg_job_result *job);

void cg_print_summary(const cg_summary *summary, const cg_job_result *job);
