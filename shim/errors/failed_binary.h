/* Finds the code that a failed launch or load was about. */
#pragma once

#include "errors/collect_facts.h"

/* Fills in the failure's binary, given its GPU and driver. */
void cg_describe_failed_binary(cg_failure *failure);
