/* This process's file in CUDAGUARD_OUT. Not thread-safe. */
#pragma once

#include "core/report/finding.h"

/* Replaces the file, or removes it if there are no findings. Returns false if there is a folder for
 * findings and they could not be written to it. */
bool cg_store_findings(cg_finding *const *findings, size_t count);

void cg_store_after_fork(void);
