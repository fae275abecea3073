/* What each kernel of torch.compile checks. Different graphs reuse a kernel's name, so a kernel is
 * known by the Python stack that launches it. Thread-safe. */
#pragma once

#include "core/pytorch/compiled_checks.h"
#include "state/thread.h"

/* For a launch of a named kernel. Returns NULL if it checks nothing that is known. The result is
 * never freed. */
const cg_compiled_checks *cg_compiled_checks_of(const cg_call *call);

void cg_compiled_kernels_after_fork(void);
