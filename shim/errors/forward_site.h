/* The forward line of a fault in backward(). For the reporter thread. */
#pragma once

#include "core/report/finding.h"

/* Sets the finding's forward site, if it is certain. The finding must have its stacks. */
void cg_find_forward_site(uint64_t node, cg_finding *finding);
