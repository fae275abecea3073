/* Examines a call that failed without a device fault. For the reporter thread. */
#pragma once

#include "errors/collect_facts.h"

/* Frees the failure. The finding is an error if work was refused, and a note if programs provoke
 * and handle such failures. */
cg_finding *cg_make_api_finding(cg_failure *failure);
