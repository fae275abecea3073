/* What the other ranks of a job print when one of them fails. */
#pragma once

#include "findings/list.h"

/* Adds a note for each kind of message in a failed job's output, which may be NULL, with the ranks
 * that printed it. */
void cg_find_peer_errors(const char *output, cg_findings *notes);
