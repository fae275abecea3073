/* Finds the rules' messages in a window. */
#pragma once

#include "log/scan.h"

typedef struct cg_matcher cg_matcher;

/* Returns NULL if memory has run out. */
cg_matcher *cg_new_matcher(cg_scan_state *scan);

/* Records the matches that start in the part that is being searched. The window is normalized. */
void cg_match_rules(cg_matcher *matcher);

void cg_free_matcher(cg_matcher *matcher);
