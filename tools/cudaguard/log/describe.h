/* Makes a finding from the hits that show one failure. */
#pragma once

#include "core/report/finding.h"
#include "log/candidates.h"

void cg_describe_group(const cg_hits *hits, const cg_group *group, cg_finding *finding);
