/* What the sizes of a launch suggest about a kernel that left the memory it was given. */
#pragma once

#include "core/diagnose/facts.h"

/* Adds one piece of advice. */
void cg_advise_on_indexing(const cg_argument_facts *arguments, cg_finding *finding);
