/* Turns the bytes of a launch's arguments into typed and judged facts. For the reporter thread. */
#pragma once

#include "errors/collect_facts.h"

/* Fills in the facts' arguments from an item of cg_keep_arguments, which may be 0. The facts must
 * name the kernel already. */
void cg_judge_arguments(cg_failure *failure, cg_item item, const cg_backtrace *backtrace);
